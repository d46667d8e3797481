// Package policies holds the stock Rego and the schema of Rego's input.
package policies

import "embed"

// Stock holds the modules of the Rego package stock, without their tests.
//
//go:embed stock/stock.rego stock/rules.rego stock/defaults.rego stock/reasons.rego stock/flows.rego
var Stock embed.FS

// InputSchema is the JSON Schema of the input that a policy's Rego sees.
//
//go:embed input.schema.json
var InputSchema string
