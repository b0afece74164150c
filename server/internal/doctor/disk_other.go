//go:build !linux

package doctor

func (*Doctor) disk(_, _ string) {}
