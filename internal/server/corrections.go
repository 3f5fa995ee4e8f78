package server

import (
	"net/http"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/orderref"
)

func (s *Server) adjustOrder(c *fiber.Ctx, desk orderref.Desk, ref string) error {
	a, by := orderref.Adjustment{Key: c.Get(keyHeader)}, db.Actor{Origin: db.FromOperator}
	if err := readBody(c, members{
		"type": &a.Type, "by": &by.Name, "reason": &by.Reason, "amount": &decimal{&a.Amount}, "currency": &a.Currency,
		"channel": &a.Channel, "rrn": &a.RRN, "paid_at": &a.PaidAt, "payment_id": &a.PaymentID, "source": &a.Source, "to": &a.To,
	}); err != nil {
		return err
	}
	id, replayed, err := desk.Adjust(c.UserContext(), ref, a, by)
	if err != nil {
		return err
	}
	order, err := s.Store.Order(c.UserContext(), desk.Merchant, ref)
	if err != nil {
		return err
	}
	if replayed {
		c.Set(replayedHeader, "true")
	} else {
		c.Status(http.StatusCreated)
	}
	return c.JSON(fiber.Map{"id": id, "type": a.Type, "order": order})
}

func (s *Server) resolveException(c *fiber.Ctx) error {
	id, err := idOf(c)
	if err != nil {
		return err
	}
	by := db.Actor{Origin: db.FromShop}
	if err := readBody(c, members{"note": &by.Reason, "by": &by.Name}); err != nil {
		return err
	}
	exception, err := orderref.Resolve(s.Store, []string{merchantOf(c)}, id, by)
	if err != nil {
		return err
	}
	return c.JSON(exception)
}

func (s *Server) findPayments(c *fiber.Ctx) error {
	finder := orderref.Finder{Store: s.Store, Config: s.Config(), Merchants: []string{merchantOf(c)}}
	query := orderref.Query{Text: c.Query("q"), Amount: c.Query("amount"), Currency: c.Query("currency"), Date: c.Query("date")}
	return sendList(c, "payments", func(page db.Page) (db.List[view.FoundPayment], error) {
		return finder.Find(c.UserContext(), query, page)
	})
}
