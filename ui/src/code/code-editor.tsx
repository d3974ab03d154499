import './code.css';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { Annotation, Compartment, EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, placeholder } from '@codemirror/view';
import { type ReactNode, useEffect, useRef } from 'react';
import { useLatest } from '../components/use-latest.ts';

interface Props {
  label: string;
  /** `document` fills its pane; `inline` looks like an input. */
  className: 'document' | 'inline';
  value: string;
  hint?: string;
  isReadOnly?: boolean;
  hasFocus?: boolean;
  /** `extensions` is called again whenever this changes. */
  mode?: string;
  extensions(): Extension;
  onChange?(text: string): void;
  onView?(view: EditorView): void;
}

const fromOutside = Annotation.define<true>();
const configurable = new Compartment();
const undoable = new Compartment();

export function CodeEditor(props: Props): ReactNode {
  const latest = useLatest(props);
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const { className, value, mode, label, hint } = props;

  useEffect(() => {
    const { value: doc, isReadOnly = false, hasFocus, onView } = latest();
    const created = new EditorView({
      doc,
      parent: host.current ?? undefined,
      extensions: [
        configurable.of([]),
        undoable.of(history()),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        EditorState.readOnly.of(isReadOnly),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          const isTyped = docChanged && !transactions.some((transaction) => transaction.annotation(fromOutside));
          if (isTyped) latest().onChange?.(state.doc.toString());
        }),
      ],
    });
    view.current = created;
    if (hasFocus) created.focus();
    onView?.(created);
    return () => created.destroy();
  }, [latest]);

  useEffect(() => {
    const attributes = EditorView.contentAttributes.of({ 'aria-label': label, ...(mode && { 'data-mode': mode }) });
    const effects = configurable.reconfigure([latest().extensions(), attributes, hint ? placeholder(hint) : []]);
    view.current?.dispatch({ effects });
  }, [latest, mode, label, hint]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || editor.state.doc.eq(editor.state.toText(value))) return;
    editor.dispatch({
      changes: difference(editor.state.doc.toString(), editor.state.toText(value).toString()),
      annotations: fromOutside.of(true),
      // What was typed before is about another text, and undoing it here could take back what someone else wrote.
      effects: undoable.reconfigure([]),
    });
    editor.dispatch({ effects: undoable.reconfigure(history()) });
  }, [value]);

  return <div ref={host} className={`code ${className}`} />;
}

/** Replacing only the middle that differs leaves the cursor and the scroll position where they are. */
function difference(before: string, after: string): { from: number; to: number; insert: string } {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start++;
  let end = 0;
  while (end < shorter - start && before.at(-1 - end) === after.at(-1 - end)) end++;
  return { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
}
