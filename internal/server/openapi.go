package server

import (
	_ "embed" // for the document

	"github.com/gofiber/fiber/v2"
)

//go:embed openapi.json
var openAPI []byte

func sendOpenAPI(c *fiber.Ctx) error { return c.Type("json").Send(openAPI) }
