package orderref

import (
	"slices"
	"strings"

	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/statemachine"
)

// The columns of an order list, as --columns and an export call them.
const (
	keyRef, keyAmount, keyCurrency, keyStatus = "ref", "amount", "currency", "status"
	keySource, keyPaymentID                   = "source", "payment_id"
	keyTime, keyCreated, keyExpires           = "time", "created_at", "expires_at"
	keyPaid, keyRefunded, keyChargedBack      = "amount_paid", "amount_refunded", "amount_charged_back"
)

func column(key string, kind table.ColumnType, headings string) table.Column {
	return table.Column{Key: key, Type: kind, Names: strings.Split(headings, ", "), Required: key == keyRef || key == keyAmount}
}

var anyShop = table.Layout{Name: "a list of orders", Columns: []table.Column{
	column(keyRef, table.TextColumn, "ref, order id, order ref, order reference, merchant order id, external id, "+
		"order number, order no, no order, nomor order, id order, kode order, no pesanan, nomor pesanan, id pesanan, "+
		"kode pesanan, reference, reference id, reference no, referensi, no referensi, nomor referensi, no ref, ref no, "+
		"invoice, invoice number, invoice no, invoice id, no invoice, nomor invoice, no faktur, nomor faktur, order, pesanan, id"),
	column(keyAmount, table.AmountColumn, "amount, grand total, order total, order total amount, total amount, order amount, "+
		"total pembayaran, total bayar, total tagihan, total pesanan, gross amount, total, total price, total harga, "+
		"jumlah pembayaran, jumlah bayar, jumlah tagihan, nominal, tagihan, amount idr, amount rp, total idr, total rp, "+
		"nominal rp, jumlah idr, jumlah rp, jumlah"),
	column(keyCurrency, table.TextColumn, "currency, order currency, currency code, mata uang, valuta"),
	column(keyStatus, table.TextColumn, "payment status, financial status, status pembayaran, status bayar, status, "+
		"order status, status pesanan, status order, post status"),
	column(keySource, table.TextColumn, "source, payment source, gateway, payment gateway, provider, sumber"),
	column(keyPaymentID, table.TextColumn, "payment id, transaction id, id pembayaran, id transaksi"),
	column(keyTime, table.TimeColumn, "paid at, paid date, date paid, payment date, payment time, paid time, settlement time, "+
		"tanggal bayar, tanggal pembayaran, waktu bayar, waktu pembayaran, tgl bayar, time, date, timestamp, tanggal, waktu, tgl"),
	column(keyCreated, table.TimeColumn, "created at, created, date created, order date, order time, post date, "+
		"tanggal pesanan, tanggal order, waktu pesanan, tanggal dibuat"),
	column(keyExpires, table.TimeColumn, "expires at, expires, expiry, expiry time, expiry date, expired at, "+
		"kedaluwarsa, kadaluarsa, batas waktu, batas pembayaran, batas bayar"),
	column(keyPaid, table.AmountColumn, "amount paid"),
	column(keyRefunded, table.AmountColumn, "amount refunded, refunded amount, order refund amount, refund amount, "+
		"total refunded, refunded total, jumlah refund"),
	column(keyChargedBack, table.AmountColumn, "amount charged back"),
}}

// shopify has a layout of its own since its headings mislead: Name is the order, Source is a sales channel, and neither
// Id nor Payment ID is what a provider knows.
var shopify = func() table.Layout {
	layout := table.Layout{Name: "a Shopify export", Columns: slices.Clone(anyShop.Columns)}
	for i, c := range layout.Columns {
		switch c.Key {
		case keyRef:
			c.Names = []string{"Name"}
		case keyStatus:
			c.Names, c.Required = []string{"Financial Status"}, true
		case keySource, keyPaymentID:
			c.Names = nil
		}
		layout.Columns[i] = c
	}
	// A heading of Shopify's alone, so that a customer's name is never taken for a reference.
	layout.Columns = append(layout.Columns, table.Column{Key: "item", Names: []string{"Lineitem name", "Fulfillment Status"}, Required: true})
	return layout
}()

// statusWords holds what shops call each status, folded.
var statusWords = func() map[string]statemachine.Status {
	words := map[string]statemachine.Status{}
	for _, status := range statemachine.OrderStatuses {
		words[table.Fold(string(status))] = status
	}
	for status, list := range map[statemachine.Status]string{
		statemachine.Paid: "completed complete processing fulfilled shipped delivered settled settlement success succeeded " +
			"successful captured capture lunas sudahlunas dibayar sudahdibayar sudahbayar terbayar selesai berhasil sukses " +
			"diproses dikemas dikirim terkirim",
		statemachine.Pending: "unpaid pendingpayment awaitingpayment onhold new draft checkoutdraft failed failure deny denied " +
			"belumbayar belumdibayar belumlunas menunggu menunggupembayaran tertunda baru gagal",
		statemachine.Cancelled:         "canceled cancel void voided batal dibatalkan",
		statemachine.Expired:           "expire kedaluwarsa kadaluarsa kadaluwarsa",
		statemachine.Refunded:          "refund dikembalikan",
		statemachine.PartiallyRefunded: "partialrefund dikembalikansebagian",
		statemachine.PartiallyPaid:     "dibayarsebagian",
		statemachine.ChargedBack:       "chargeback",
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = status
		}
	}
	return words
}()

func statusOf(text string) statemachine.Status {
	return statusWords[strings.TrimPrefix(table.Fold(text), "wc")] // as in WooCommerce's wc-completed
}
