const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const date = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "long", timeStyle: "medium" });

export const formatClock = (ts: number) => clock.format(ts);
export const formatMoment = (ts: number) => moment.format(ts);
export const formatDay = (ts: number) => day.format(ts);
export const sameDay = (a: number, b: number) => new Date(a).toDateString() === new Date(b).toDateString();

/** The day's divider is often out of view, so any day but today is named. */
export const formatSent = (ts: number) => (sameDay(ts, Date.now()) ? clock : date).format(ts);
