import type { KeyValueStorage } from "./options.js";

const STORE = "records";

/** Storage in the browser's IndexedDB. The database is opened at first use, so this is safe to call on a server. */
export function indexedDBStorage(name = "roomlog"): KeyValueStorage {
  let opening: Promise<IDBDatabase> | undefined;

  const open = () =>
    new Promise<IDBDatabase>((resolve, reject) => {
      const request = indexedDB.open(name, 1);
      request.onupgradeneeded = () => request.result.createObjectStore(STORE);
      request.onerror = () => reject(request.error);
      request.onsuccess = () => {
        const database = request.result;
        // Lets another tab delete the database, and recovers when the browser closes it.
        database.onclose = database.onversionchange = () => {
          database.close();
          opening = undefined;
        };
        resolve(database);
      };
    }).catch((error) => {
      opening = undefined;
      throw error;
    });

  async function transact<T>(
    mode: IDBTransactionMode,
    act: (store: IDBObjectStore) => IDBRequest,
  ): Promise<T> {
    opening ??= open();
    const transaction = (await opening).transaction(STORE, mode);
    const request = act(transaction.objectStore(STORE));
    // Commits without another turn of the event loop, which a page that is unloading may not get.
    transaction.commit?.();
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  }

  return {
    getItem: (key) => transact("readonly", (store) => store.get(key)),
    setItem: (key, value) => transact("readwrite", (store) => store.put(value, key)),
    removeItem: (key) => transact("readwrite", (store) => store.delete(key)),
    getAllKeys: () => transact("readonly", (store) => store.getAllKeys()),
  };
}
