//go:build !unix

package doctor

// OpenFiles does nothing where there is no such limit.
func (*Doctor) OpenFiles() {}
