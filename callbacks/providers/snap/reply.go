package snap

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
)

// A result is a row of the standard's table of replies. Its code is the HTTP status, the service and the case.
type result struct {
	status            int
	caseCode, message string
}

var (
	successful    = result{http.StatusOK, "00", "Successful"}
	badRequest    = result{http.StatusBadRequest, "00", "Bad Request"}
	wrongGrant    = result{http.StatusBadRequest, "01", "Invalid Field Format grantType"}
	missingGrant  = result{http.StatusBadRequest, "02", "Invalid Mandatory Field grantType"}
	unauthorized  = result{http.StatusUnauthorized, "00", "Unauthorized. Invalid Signature"}
	invalidToken  = result{http.StatusUnauthorized, "01", "Invalid Token (B2B)"}
	tokenNotFound = result{http.StatusUnauthorized, "03", "Token Not Found (B2B)"}
	unavailable   = result{http.StatusServiceUnavailable, "00", "Service Unavailable"}

	resultsByStatus = map[int]result{
		successful.status: successful, badRequest.status: badRequest,
		unauthorized.status: unauthorized, unavailable.status: unavailable,
	}
)

type envelope struct {
	Code           string         `json:"responseCode"`
	Message        string         `json:"responseMessage"`
	VirtualAccount map[string]any `json:"virtualAccountData,omitempty"`
	AccessToken    string         `json:"accessToken,omitempty"`
	TokenType      string         `json:"tokenType,omitempty"`
	ExpiresIn      any            `json:"expiresIn,omitempty"`
}

// Reply gives a repeat the same success as the first call: gateways retry on the standard's 409.
func (p *provider) Reply(req *providers.Request, verdict providers.Verdict) providers.Reply {
	s, outcome := p.serviceOf(req), resultsByStatus[verdict.Status()]
	if failure, ok := errors.AsType[*tokenFailure](verdict.Rejection); ok && outcome == unauthorized {
		outcome = failure.result
	}
	var body envelope
	if s == virtualAccount && outcome == successful {
		body.VirtualAccount = echo(req.JSON())
	}
	return outcome.reply(req, s, body)
}

func (r result) reply(req *providers.Request, s *service, body envelope) providers.Reply {
	body.Code, body.Message = strconv.Itoa(r.status)+s.code+r.caseCode, r.message
	text, _ := json.Marshal(body) // it holds only strings, numbers and JSON that echo has checked
	return providers.Reply{
		Status: r.status, ContentType: "application/json", Body: text,
		Header: http.Header{headerTimestamp: {timestampOf(req.ReceivedAt)}},
	}
}

func timestampOf(moment time.Time) string { return moment.In(providers.Jakarta).Format(time.RFC3339) }

var echoedFields = []string{
	"partnerServiceId", "customerNo", "virtualAccountNo", "virtualAccountName", "trxId", "paymentRequestId",
	"paidAmount", "totalAmount", "trxDateTime", "referenceNo",
}

// echo repeats the account's fields as they came, padding included.
func echo(body *providers.Document) map[string]any {
	data := map[string]any{
		"paymentFlagStatus": "00",
		"paymentFlagReason": map[string]string{"english": "Success", "indonesia": "Sukses"},
	}
	for _, name := range echoedFields {
		if raw := json.RawMessage(body.Get(name).Raw); json.Valid(raw) {
			data[name] = raw
		}
	}
	return data
}
