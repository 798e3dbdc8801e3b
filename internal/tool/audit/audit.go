// Package audit reports what each instruction cost and did in saved conversations. It starts no agent and sends nothing.
package audit
