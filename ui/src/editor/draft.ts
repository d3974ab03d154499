import { messageOf } from '../api/client.ts';
import { Cell } from '../components/cell.ts';
import { toast } from '../components/toast.tsx';
import { applyEdit, type Edit } from '../definition/edit.ts';
import { merge } from '../definition/merge.ts';
import { type Base, unsavedWork, type Work } from './unsaved-work.ts';

/** One edit of the author's own. What others have saved is never one, so undo cannot take it back. */
interface OwnEdit {
  before: string;
  after: string;
}

type Change = (text: string) => string;

export interface DraftState extends Work {
  past: OwnEdit[];
  future: OwnEdit[];
}

const TYPING_PAUSE_MS = 200;
const UNDO_DEPTH = 100;

export function isUnsaved({ base, text }: Work): boolean {
  return base.version === 0 || text !== base.source;
}

/** The text being edited. The graph, the forms and the text view all read it and write to it. */
export class Draft {
  readonly name: string;
  readonly state: Cell<DraftState>;
  #typing: { field: string; change: Change; timer: number } | undefined;
  /** The field of the last edit, if that was typed. */
  #lastField: string | undefined;

  constructor(name: string, work: Work) {
    this.name = name;
    this.state = new Cell({ ...work, past: [], future: [] } as DraftState);
  }

  /** The state with anything that is still being typed. */
  readonly settle = (): DraftState => {
    const typing = this.#typing;
    if (typing) {
      this.#typing = undefined;
      clearTimeout(typing.timer);
      this.#change(typing.change, typing.field);
    }
    return this.state.get();
  };

  /**
   * Applies a keystroke's change once typing pauses, since each change parses the whole text. It is applied to the text
   * as it was before the typing in this field began, so what the field held on the way, such as nothing, leaves no trace.
   */
  type(field: string, change: Change): void {
    if (this.#typing?.field === field) clearTimeout(this.#typing.timer);
    else this.settle();
    this.#typing = { field, change, timer: window.setTimeout(this.settle, TYPING_PAUSE_MS) };
  }

  edit(edit: Edit): void {
    this.change((text) => applyEdit(text, edit));
  }

  change(change: Change): void {
    this.settle();
    this.#change(change, undefined);
  }

  undo(): void {
    this.#takeBack('past', 'future');
  }

  redo(): void {
    this.#takeBack('future', 'past');
  }

  /** Changes the version that the next save will replace, and keeps the text. */
  rebase({ version, source }: Base): void {
    this.settle();
    this.#update({ base: { version, source } });
  }

  /** Goes on from a saved version, with a `text` that holds its changes. */
  takeIn({ version, source }: Base, text: string): void {
    this.settle();
    this.#update({ base: { version, source }, text });
  }

  /** Drops the unsaved changes, which undo can bring back, and goes on from a saved version. */
  reset(saved: Base): void {
    this.change(() => this.state.get().base.source);
    this.takeIn(saved, saved.source);
  }

  /** A stretch of typing in one field is undone as a whole. */
  #change(change: Change, field: string | undefined): void {
    const { text, past } = this.state.get();
    const stretch = field !== undefined && field === this.#lastField ? past.at(-1) : undefined;
    const before = stretch?.before ?? text;
    try {
      const after = change(before);
      if (after === text) return;
      const earlier = stretch ? past.slice(0, -1) : past.slice(1 - UNDO_DEPTH);
      this.#update({ text: after, past: after === before ? earlier : [...earlier, { before, after }], future: [] });
      this.#lastField = after === before ? undefined : field;
    } catch (error) {
      toast(messageOf(error), 'bad');
    }
  }

  #takeBack(from: 'past' | 'future', to: 'past' | 'future'): void {
    const state = this.settle();
    const edit = state[from].at(-1);
    if (!edit) return;
    const { text } = merge(edit.after, edit.before, state.text);
    if (text === undefined) toast('That was left as it is, because a version saved since then changed it too.', 'bad');
    this.#update({
      [from]: state[from].slice(0, -1),
      ...(text !== undefined && { text, [to]: [...state[to], { before: state.text, after: text }] }),
    });
  }

  #update(changes: Partial<DraftState>): void {
    const state = { ...this.state.get(), ...changes };
    this.#lastField = undefined;
    if (isUnsaved(state)) unsavedWork.keep(this.name, { base: state.base, text: state.text });
    else unsavedWork.forget(this.name);
    this.state.set(state);
  }
}
