// Package test holds the tests that run through real Envoy with the official SDKs.
// It is a module of its own, to keep those SDKs out of the product's go.mod.
package test
