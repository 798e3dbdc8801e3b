//go:build !integration

package testkit

// IsIntegration reports whether the build tag "integration" is set.
const IsIntegration = false
