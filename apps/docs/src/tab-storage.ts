// Keeps a playground's state for as long as its browser tab is open, across reloads and visits to other pages.

/** The stored fields, over the defaults. A browser may forbid storage, and then there are only the defaults. */
export function loadFromTab<State extends object>(key: string, defaults: State): State {
  try {
    return { ...defaults, ...JSON.parse(sessionStorage.getItem(key) ?? "{}") };
  } catch {
    return { ...defaults };
  }
}

export function saveInTab(key: string, state: object): void {
  try {
    sessionStorage.setItem(key, JSON.stringify(state));
  } catch {
    // Storage is forbidden or full. The page works without it, until it is reloaded.
  }
}
