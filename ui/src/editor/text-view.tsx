import { lintGutter, setDiagnostics } from '@codemirror/lint';
import type { Text } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { Finding } from '../../../src/document/finding.ts';
import { CodeEditor } from '../code/code-editor.tsx';
import { definitionCompletion } from '../code/completion.ts';
import { documentMode, expressionMarks } from '../code/modes.ts';
import { useCell } from '../components/cell.ts';
import { useLatest } from '../components/use-latest.ts';
import { offsetOf } from '../definition/cursor.ts';
import { normalised, withLineEndsOf } from '../definition/line-ends.ts';
import { useEditing } from './editing.ts';
import { type Check, remarksIn } from './use-report.ts';

export function TextView({ check, shownFinding }: { check: Check; shownFinding: Finding | undefined }): ReactNode {
  const editing = useEditing();
  const latest = useLatest(editing);
  const { draft, isReadOnly, selected } = editing;
  const { text } = useCell(draft.state);
  const [view, setView] = useState<EditorView>();
  const language = /^\s*\{/.test(text) ? 'json' : 'yaml';

  useEffect(() => {
    // Until a report about this very text arrives, the old marks move along with the edits.
    if (!view || check.text === undefined || !view.state.doc.eq(view.state.toText(normalised(check.text)))) return;
    const diagnostics = remarksIn(check.report).map((finding) => ({
      ...rangeOf(view.state.doc, finding),
      severity: finding.tone === 'bad' ? ('error' as const) : finding.tone,
      message: finding.message,
    }));
    view.dispatch(setDiagnostics(view.state, diagnostics));
  }, [view, check]);

  const offsetOfSelection = useEffectEvent((doc: Text) => offsetOf(doc.toString(), selected));
  useEffect(() => {
    if (!view) return;
    const anchor = shownFinding ? rangeOf(view.state.doc, shownFinding).from : offsetOfSelection(view.state.doc);
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
    if (shownFinding) view.focus();
  }, [view, shownFinding]);

  return (
    <CodeEditor
      label="Definition"
      className="document"
      value={normalised(text)}
      isReadOnly={isReadOnly}
      mode={language}
      extensions={() => [documentMode(language), expressionMarks, lintGutter(), definitionCompletion(latest)]}
      onChange={(typed) => draft.type('text', (before) => withLineEndsOf(before, typed))}
      onView={setView}
    />
  );
}

/** A finding gives only a start, so the mark covers the key or value that starts there. */
function rangeOf(doc: Text, { line, column }: Finding): { from: number; to: number } {
  const { from, text } = doc.line(Math.min(line, doc.lines));
  const start = Math.min(column - 1, text.length);
  const token = /^("[^"]*"|'[^']*'|[\w-]+(?=:(\s|$))|.*?(?=\s+#|,\s|\s[}\]]|$))/.exec(text.slice(start));
  return { from: from + start, to: from + start + (token?.[0].length ?? 0) };
}
