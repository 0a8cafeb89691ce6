/** Who is labeling into which file. `who` is null where the name was given in advance. */
export interface Visitor {
  file: string;
  session: string;
  who: string | null;
  is_named: boolean;
}

interface Kept {
  sessions: string[];
  who: string | null;
  is_named: boolean;
}

const SESSIONS_KEPT = 20;

/** Keep the visitor for as long as this tab lives, and tell a new kernel who was here before. */
export function remember(visitor: Visitor, tell: (before: Kept) => void) {
  const { file, session, who, is_named } = visitor;
  try {
    const item = `rashowidgets:${file}`;
    const before: Kept | null = JSON.parse(sessionStorage.getItem(item) ?? "null");
    if (before && !before.sessions.includes(session)) tell(before);
    const sessions = [...new Set([...(before?.sessions ?? []), session])].slice(-SESSIONS_KEPT);
    sessionStorage.setItem(item, JSON.stringify({ sessions, who, is_named }));
  } catch {
    // A sandboxed frame has no storage.
  }
}
