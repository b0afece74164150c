/** The fields of a webhook's body that this example reads. */
export interface Delivery {
  epoch: string;
  events: { type: string; room: string; offset: number; user: string; mentions?: string[] }[];
}

// Events come at least once, and in order within a room, so one offset for each room tells a repeat.
// Keep these in your database.
const handled = new Map<string, number>();

export function notifyMentioned({ epoch, events }: Delivery): void {
  for (const { room, offset, user, mentions = [] } of events) {
    const key = `${epoch}/${room}`;
    if (offset <= (handled.get(key) ?? 0)) continue;
    // Your call to APNs or FCM goes here.
    for (const mentioned of mentions) console.log(`push to ${mentioned}: ${user} mentioned you in ${room}`);
    handled.set(key, offset);
  }
}
