package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/gofiber/fiber/v2"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/view"
	"github.com/sekali/sekali/statemachine"
)

func refOf(c *fiber.Ctx) (string, error) {
	ref, err := url.PathUnescape(c.Params("ref"))
	if err != nil {
		return "", badField("ref", "is not percent-encoded properly.")
	}
	return ref, nil
}

func pageOf(c *fiber.Ctx) (page db.Page, err error) {
	if after := c.Query("after"); after != "" {
		if page.After, err = strconv.ParseInt(after, 10, 64); err != nil || page.After < 0 {
			return page, badField("after", "must be the next of an earlier page.")
		}
	}
	if limit := c.Query("limit"); limit != "" {
		if page.Limit, err = strconv.Atoi(limit); err != nil || page.Limit < 1 || page.Limit > db.MaxLimit {
			return page, badField("limit", "must be a whole number from 1 to %d.", db.MaxLimit)
		}
	}
	return page, nil
}

// choice returns a query parameter that must be empty or one of the choices.
func choice[T ~string](c *fiber.Ctx, name string, choices ...T) (T, error) {
	value := T(c.Query(name))
	if value != "" && !slices.Contains(choices, value) {
		return "", badField(name, "must be one of %s.", choices)
	}
	return value, nil
}

// sendList answers with one page of a list, under its name.
func sendList[T any](c *fiber.Ctx, name string, read func(db.Page) (db.List[T], error)) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	list, err := read(page)
	if err != nil {
		return err
	}
	return c.JSON(list.Named(name))
}

// sendOrderList is sendList for a list that belongs to the order in the path.
func sendOrderList[T any](c *fiber.Ctx, name string, read orderList[T]) error {
	ref, err := refOf(c)
	if err != nil {
		return err
	}
	return sendList(c, name, func(page db.Page) (db.List[T], error) { return read(c.UserContext(), merchantOf(c), ref, page) })
}

type orderList[T any] func(ctx context.Context, merchant, ref string, page db.Page) (db.List[T], error)

func (s *Server) getOrder(c *fiber.Ctx) error {
	ref, err := refOf(c)
	if err != nil {
		return err
	}
	order, err := s.Store.Order(c.UserContext(), merchantOf(c), ref)
	if err != nil {
		return err
	}
	return c.JSON(order)
}

func (s *Server) listPayments(c *fiber.Ctx) error {
	return sendOrderList(c, "payments", s.Store.Payments)
}

func (s *Server) listTimeline(c *fiber.Ctx) error {
	return sendOrderList(c, "timeline", s.Store.Timeline)
}

func (s *Server) listOrders(c *fiber.Ctx) error {
	status, err := choice(c, "status", statemachine.OrderStatuses...)
	if err != nil {
		return err
	}
	return sendList(c, "orders", func(page db.Page) (db.List[view.Order], error) {
		return s.Store.Orders(c.UserContext(), []string{merchantOf(c)}, status, page)
	})
}

func (s *Server) listEvents(c *fiber.Ctx) error {
	return sendList(c, "events", func(page db.Page) (db.List[json.RawMessage], error) {
		list, err := s.Store.Events(c.UserContext(), merchantOf(c), page)
		if lost, ok := errors.AsType[*db.LostCursor](err); ok {
			gone := refuse(http.StatusGone, "The database was restored from a backup older than this cursor. "+
				"Go on with after=%d, and skip the events whose id you have seen.", lost.Resume)
			gone.Next = strconv.FormatInt(lost.Resume, 10)
			return list, gone
		}
		list.More = true // a feed has no last page
		return list, err
	})
}

func (s *Server) listExceptions(c *fiber.Ctx) error {
	status, err := choice(c, "status", db.ExceptionOpen, db.ExceptionResolved)
	if err != nil {
		return err
	}
	kind, err := choice(c, "kind", statemachine.ExceptionKinds...)
	if err != nil {
		return err
	}
	return sendList(c, "exceptions", func(page db.Page) (db.List[view.Exception], error) {
		return s.Store.Exceptions(c.UserContext(), db.ExceptionFilter{Merchants: []string{merchantOf(c)}, Status: status, Kind: kind}, page)
	})
}
