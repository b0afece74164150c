import { SignJWT } from "jose";

export interface Account {
  name: string;
  team: string;
}

/** What a user may do is your app's decision. Roomlog believes the token, so keep it short-lived. */
export function signToken(secret: string, { name, team }: Account): Promise<string> {
  const rooms = {
    announcements: ["read"],
    general: ["read", "write"],
    [`team:${team}:*`]: ["read", "write"],
  };
  return new SignJWT({ rooms })
    .setProtectedHeader({ alg: "HS256" })
    .setSubject(name)
    .setIssuedAt() // without it, a user who was once revoked stays locked out
    .setExpirationTime("15m")
    .sign(new TextEncoder().encode(secret));
}
