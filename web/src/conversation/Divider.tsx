import { formatDay } from "../lib/time";

/** The line before a day's first message, or the first unread one, or both. */
export function Divider({ day, unread }: { day?: number; unread: boolean }) {
  if (day === undefined && !unread) return null;
  return (
    <div className="divider" data-unread={unread}>
      {day !== undefined && <span className="divider-day">{formatDay(day)}</span>}
      {unread && <span className="divider-unread">New messages</span>}
    </div>
  );
}
