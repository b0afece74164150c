//go:build !linux && !darwin

package hijack

func limitUnsent(uintptr) {}
