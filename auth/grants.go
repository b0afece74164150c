package auth

import (
	"errors"
	"fmt"
	"strings"
)

// A Grant gives rights on every name that its pattern matches.
type Grant struct {
	// Pattern is a name, or a prefix followed by "*".
	Pattern string
	Rights  Rights
}

// Grants is a list and not a map because every connection keeps one, and most
// hold a handful of patterns.
type Grants []Grant

// on returns the union of the rights of every grant that matches name.
func (g Grants) on(name string) Rights {
	var rights Rights
	for _, grant := range g {
		prefix, wild := strings.CutSuffix(grant.Pattern, "*")
		if name == prefix || wild && strings.HasPrefix(name, prefix) {
			rights |= grant.Rights
		}
	}
	return rights
}

// ParseGrant reads a grant written as "general=read,write". The last "=" ends
// the pattern, so a name may hold others.
func ParseGrant(text string) (Grant, error) {
	at := strings.LastIndexByte(text, '=')
	if at < 0 {
		return Grant{}, fmt.Errorf("%q has no rights: write it as %q", text, text+"=read,write")
	}
	return newGrant(text[:at], strings.Split(strings.ReplaceAll(text[at+1:], " ", ""), ","))
}

func newGrant(pattern string, rightNames []string) (Grant, error) {
	if pattern == "" {
		return Grant{}, errors.New("a pattern is empty")
	}
	if strings.Contains(strings.TrimSuffix(pattern, "*"), "*") {
		return Grant{}, fmt.Errorf("pattern %.64q has a * before its end", pattern)
	}
	grant := Grant{Pattern: pattern}
	for _, name := range rightNames {
		right, err := parseRight(name)
		if err != nil {
			return Grant{}, err
		}
		grant.Rights |= right
	}
	return grant, nil
}
