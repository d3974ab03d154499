import { TabStore, workAs } from './tab-store.ts';

/** The saved version that a draft started from. Version zero is a workflow that does not exist yet. */
export interface Base {
  version: number;
  source: string;
}

export interface Work {
  base: Base;
  text: string;
}

export const NOT_SAVED: Base = { version: 0, source: '' };

/** Where the first release kept all drafts of a tab, with no word of whose they were. */
const FIRST_FORMAT = 'api-bridge.v1.unsaved';

export const unsavedWork = new TabStore<Work>('draft', ({ base: { version, source }, text }) => ({
  base: { version, source },
  text,
}));

/** Is told who is signed in. They are the one who reloaded the page after an upgrade, so older drafts are theirs. */
export function resumeWorkOf(person: string): void {
  workAs(person);
  for (const [name, work] of JSON.parse(sessionStorage.getItem(FIRST_FORMAT) ?? '[]')) unsavedWork.keep(name, work);
  sessionStorage.removeItem(FIRST_FORMAT);
}

addEventListener('beforeunload', (event) => {
  if (unsavedWork.names().length > 0) event.preventDefault();
});
