package auth

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// minSecretBytes is the size of HS256's hash. RFC 7518 forbids a shorter key,
// but HMAC itself takes any, even an empty one.
const minSecretBytes = 32

// Sign returns an HS256 token that holds the claims. ExpiresAt is required, and
// IssuedAt is the present unless it is set.
func Sign(secret []byte, claims Claims) (string, error) {
	if err := errors.Join(CheckSecret(secret), CheckUser(claims.User)); err != nil {
		return "", err
	}
	if claims.ExpiresAt.IsZero() {
		return "", errors.New("a token needs an expiry")
	}
	for _, grant := range slices.Concat(claims.Rooms, claims.Streams) {
		if _, err := newGrant(grant.Pattern, nil); err != nil {
			return "", err
		}
	}
	if claims.IssuedAt.IsZero() {
		claims.IssuedAt = time.Now()
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, encodePayload(claims)).SignedString(secret)
}

// CheckSecret reports why a secret is unfit for HS256, or nil if it is fit.
func CheckSecret(secret []byte) error {
	if len(secret) < minSecretBytes {
		return fmt.Errorf("the JWT secret is %d bytes long and needs %d or more", len(secret), minSecretBytes)
	}
	return nil
}
