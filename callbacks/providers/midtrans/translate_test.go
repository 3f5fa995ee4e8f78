package midtrans

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sekali/sekali/callbacks/providers"
	"github.com/sekali/sekali/money"
	"github.com/sekali/sekali/statemachine"
)

func TestStatuses(t *testing.T) {
	permata := []fields{{"bank": "permata", "va_number": "1"}}
	for _, test := range []struct {
		status, code string
		more         fields
		want         string
	}{
		{"PENDING", "200", nil, "pending"},
		{"settlement", "200", fields{"fraud_status": "ACCEPT"}, "paid"},
		{"settlement", "200", fields{"fraud_status": "challenge"}, "pending"},
		{"capture", "200", nil, "paid"},
		{"capture", "201", fields{"fraud_status": "challenge"}, "pending"},
		{"capture", "200", fields{"fraud_status": "deny"}, "failed:final"},
		{"authorize", "200", nil, "authorized"},
		{"authorize", "201", fields{"fraud_status": "challenge"}, "pending"},
		{"failure", "202", fields{"payment_type": "echannel"}, "failed"},
		{"expire", "202", nil, "expired"},
		{"cancel", "202", nil, "cancelled"},
		{"cancel", "200", fields{"payment_type": card}, "cancelled:voids"},
		{"deny", "202", fields{"issuer": "Permata"}, "failed:final"},
		{"deny", "202", fields{"payment_type": card, "bank": "permata"}, "failed:final"},
		{"deny", "202", fields{"payment_type": "cstore", "store": "alfamart"}, "failed:final"},
		{"deny", "202", fields{"payment_type": "bank_transfer", "va_numbers": []fields{{"bank": "bca"}}}, "failed:final"},
		{"deny", "202", fields{"payment_type": "cstore", "store": "Indomaret"}, "failed:voids:final"},
		{"deny", "202", fields{"payment_type": "echannel"}, "failed:voids:final"},
		{"deny", "202", fields{"payment_type": "bank_transfer", "permata_va_number": "1"}, "failed:voids:final"},
		{"deny", "202", fields{"payment_type": "bank_transfer", "va_numbers": permata}, "failed:voids:final"},
		{"refund", "200", nil, "refund_total:999999999999999"},
		{"partial_refund", "200", fields{"refund_amount": "10.00", "refund_key": "k"}, "refund_total:1000"},
		{
			"partial_refund", "200", fields{"refunds": []fields{{"refund_key": "k", "refund_amount": 4}, {"refund_amount": 6}}},
			"refund_total:1000 refund:succeeded:k",
		},
		{"chargeback", "200", nil, "chargeback_total:999999999999999"},
		{
			"partial_chargeback", "200", fields{"refund_amount": 9, "refunds": []fields{{"refund_chargeback_id": 1, "refund_amount": 9}}},
			"chargeback_total:900",
		},
	} {
		changes := fields{"transaction_status": test.status, "status_code": test.code}
		maps.Copy(changes, test.more)
		item := translate(t, open(t, providers.Settings{}), signed(t, changes))
		if got := strings.Join(item.Keys(), " "); got != test.want || item.Amount != 10071_00 || item.Captured != item.Pays() {
			t.Errorf("%v gave %q, want %q: %+v", changes, got, test.want, item)
		}
	}
}

func TestBuyerFeeCountsOnlyWhereItAddsUp(t *testing.T) {
	for _, test := range []struct {
		original, fee any
		want          money.Amount
	}{
		{"10000", "71", 71_00}, {10000, 71, 71_00},
		{"10071", "71", 0}, {"90000", "71", 0}, {"9000", "71", 0}, {"20071", "-10000", 0}, {"0", "10071", 0}, {nil, fields{}, 0},
	} {
		extra := fields{"gross_amount_info": fields{"original_amount": test.original, "customer_imposed_payment_fee": test.fee}}
		for _, changes := range []fields{{"extra_info": extra, "metadata": "note"}, {"metadata": fields{"extra_info": extra}}} {
			if item := translate(t, open(t, providers.Settings{}), signed(t, changes)); item.Fee != test.want || item.Gross() != 10071_00 {
				t.Errorf("%v gave amount %d and fee %d", changes, item.Amount, item.Fee)
			}
		}
	}
}

func TestPaidAt(t *testing.T) {
	began := time.Date(2027, 1, 1, 17, 30, 0, 0, time.UTC)
	for _, test := range []struct {
		changes fields
		want    time.Time
	}{
		{fields{"settlement_time": "2027-01-02 01:30:00"}, began.Add(time.Hour)},
		{fields{"payment_type": card, "transaction_status": "capture"}, began},
		{fields{"payment_type": card, "transaction_status": "authorize"}, time.Time{}},
		{fields{"payment_type": "bank_transfer"}, time.Time{}},
		{fields{"settlement_time": "soon"}, time.Time{}},
	} {
		if got := translate(t, open(t, providers.Settings{}), signed(t, test.changes)).PaidAt; !got.Equal(test.want) {
			t.Errorf("%v gave %v, want %v", test.changes, got, test.want)
		}
	}
}

func TestAnotherAccountIsIgnored(t *testing.T) {
	p := open(t, providers.Settings{MerchantID: "G1"})
	for merchant, ignored := range map[any]bool{"G1": false, nil: false, "G2": true} {
		item := translate(t, p, signed(t, fields{"merchant_id": merchant}))
		if (item.Ignore != "") != ignored || item.Status != statemachine.Paid || !slices.Equal(item.IDs, []string{"t1"}) {
			t.Errorf("merchant %v gave %+v", merchant, item)
		}
	}
}

func TestAnIncompleteDashboardTestIsIgnored(t *testing.T) {
	body := signed(t, fields{"order_id": "payment_notif_test_G1_x", "transaction_id": nil})
	if item := translate(t, open(t, providers.Settings{}), body); item.Ignore == "" || item.Pays() {
		t.Errorf("got %+v", item)
	}
}
