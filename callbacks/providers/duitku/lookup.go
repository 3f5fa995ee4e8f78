package duitku

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

var answerStatuses = map[string]statemachine.Status{"00": statemachine.Paid, "01": statemachine.Pending, "02": statemachine.Failed}

func (p *provider) CanLook() error { return nil }

// Pace is slow because Duitku is said to block callers that poll.
func (p *provider) Pace() time.Duration { return time.Second }

// Lookup signs in the generation that worked last and, if that is refused, in the other: no setting can say which one
// an account takes, and it may change overnight.
func (p *provider) Lookup(ctx context.Context, query providers.Query) (providers.Answer, error) {
	useHMAC := p.wantsHMAC.Load()
	answer, status, err := p.ask(ctx, query.Ref, useHMAC)
	if !refused(status, err) {
		return answer, err
	}
	answer, _, err = p.ask(ctx, query.Ref, !useHMAC)
	if err == nil || errors.Is(err, providers.ErrNotFound) {
		p.wantsHMAC.Store(!useHMAC)
	}
	return answer, err
}

func refused(status int, err error) bool {
	return errors.Is(err, providers.ErrKeyRefused) || status == http.StatusBadRequest && !errors.Is(err, providers.ErrNotFound)
}

func (p *provider) ask(ctx context.Context, ref string, useHMAC bool) (answer providers.Answer, status int, err error) {
	signature := hex.EncodeToString(sign(useHMAC, p.secrets[0], p.merchant+ref))
	request, err := json.Marshal(map[string]string{merchantField: p.merchant, orderField: ref, signatureField: signature})
	if err != nil {
		return answer, 0, err
	}
	status, body, err := providers.Call{
		Method: http.MethodPost, Base: p.base, Target: statusPath(p.base),
		Header: http.Header{"Content-Type": {"application/json"}}, Body: request,
	}.Do(ctx)
	if err != nil {
		return answer, status, err
	}
	observation, err := readAnswer(status, providers.ParseJSON(body), ref)
	if err != nil {
		return answer, status, err
	}
	return providers.Answer{Observations: []statemachine.Observation{observation}, Body: body}, status, nil
}

// statusPath differs on the hosts of Duitku POP.
func statusPath(base string) string {
	switch strings.TrimRight(base, "/") {
	case "https://api-prod.duitku.com", "https://api-sandbox.duitku.com":
		return "/api/merchant/transactionStatus"
	}
	return "/webapi/api/merchant/transactionStatus"
}

func readAnswer(httpStatus int, doc *providers.Document, ref string) (none statemachine.Observation, err error) {
	message := doc.Detail("statusMessage", "Message", "message")
	status, known := answerStatuses[doc.Detail("statusCode")]
	id := doc.Detail(referenceField)
	if httpStatus != http.StatusOK || !known || id == "" {
		return none, providers.Refusal(httpStatus, message, "signature", "merchant not found", "merchant code")
	}
	// 02 is "failed or expired": only the message can tell.
	if status == statemachine.Failed && strings.EqualFold(message, "expired") {
		status = statemachine.Expired
	}
	observation := observe(doc.Need(orderField), id, status, doc.Amount(amountField, money.IDR))
	switch {
	case doc.Err() != nil:
		return none, fmt.Errorf("read Duitku's answer: %w", doc.Err())
	case observation.Ref != ref:
		return none, providers.OtherOrder(observation.Ref)
	}
	return observation, nil
}
