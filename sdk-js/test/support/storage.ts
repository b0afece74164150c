/** Storage that hands an outbox and positions from one client to the next. */
export function memoryStorage() {
  const records = new Map();
  return {
    getItem: async (key) => records.get(key),
    setItem: async (key, value) => records.set(key, value),
    removeItem: async (key) => records.delete(key),
    getAllKeys: async () => [...records.keys()],
  };
}
