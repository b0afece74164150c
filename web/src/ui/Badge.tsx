/** A count of what needs the user's attention. Whatever holds it says the same in its label. */
export function Badge({ count }: { count: number }) {
  if (!count) return null;
  return (
    <span className="badge" aria-hidden>
      {count > 99 ? "99+" : count}
    </span>
  );
}
