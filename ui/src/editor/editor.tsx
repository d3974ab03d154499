import { lazy, type ReactNode, Suspense, useMemo, useState } from 'react';
import { isJsonObject } from '../../../src/data/json.ts';
import type { Finding, Path } from '../../../src/document/finding.ts';
import { SourceDocument } from '../../../src/document/source-document.ts';
import { useMay } from '../app/session.ts';
import { Button } from '../components/button.tsx';
import { useCell } from '../components/cell.ts';
import { Icon } from '../components/icon.tsx';
import { Empty, Loading } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { normalised } from '../definition/line-ends.ts';
import { outlineOf, stepWithFinding } from '../definition/outline.ts';
import { valueAt } from '../definition/paths.ts';
import type { Language } from '../definition/schema.ts';
import { Written } from '../definition/written.ts';
import { Inspector } from '../forms/inspector.tsx';
import { useTestBench } from '../test-run/test-bench.ts';
import { Drawer } from './drawer.tsx';
import { type Editing, EditingContext, REPLY, SETTINGS } from './editing.ts';
import { StepPicker } from './step-picker.tsx';
import { TextView } from './text-view.tsx';
import { useReport } from './use-report.ts';
import { useSelection } from './use-selection.ts';
import { useShortcut } from './use-shortcut.ts';

const Graph = lazy(async () => ({ default: (await import('../graph/graph.tsx')).Graph }));

const VIEWS = [
  ['graph', <Label key="graph" icon="workflow" text="Graph" />],
  ['text', <Label key="text" icon="code" text="Text" />],
] as const;

function Label({ icon, text }: { icon: 'workflow' | 'code'; text: string }): ReactNode {
  return (
    <>
      <Icon name={icon} />
      {text}
    </>
  );
}

type Props = Pick<Editing, 'draft' | 'language' | 'isReadOnly' | 'isShown'>;

export function Editor({ draft, language, isReadOnly, isShown }: Props): ReactNode {
  const { base, text, past, future } = useCell(draft.state);
  const mayTest = useMay('edit');
  const check = useReport(draft.name, text, mayTest);
  const [view, setView] = useState<'graph' | 'text'>('graph');
  const [shownFinding, showFinding] = useState<Finding>();
  const [newStepPlace, addStep] = useState<Path>();
  const bench = useTestBench(draft.name);

  const { definition, outline, keysAt, syntaxError } = useMemo(() => read(text, language), [text, language]);
  const [selected, select] = useSelection(outline, base.version);
  const { report } = check;
  const lastRun = bench.state.run?.trace;
  const editing = useMemo(
    () => ({
      draft,
      language,
      definition,
      outline,
      keysAt,
      report,
      lastRun,
      isReadOnly,
      isShown,
      selected,
      select,
      addStep,
    }),
    [draft, language, definition, outline, keysAt, report, lastRun, isReadOnly, isShown, selected, select],
  );

  useShortcut('z', isShown && !isReadOnly, (event) => {
    // A text field has an undo of its own.
    if ((event.target as Element).closest('input, textarea, [contenteditable]')) return;
    event.preventDefault();
    if (event.shiftKey) draft.redo();
    else draft.undo();
  });

  const changeView = (next: typeof view): void => {
    draft.settle();
    showFinding(undefined);
    setView(next);
  };
  const goTo = (finding: Finding): void => {
    select(stepWithFinding(outline, finding)?.path ?? (finding.path.startsWith('response') ? REPLY : SETTINGS));
    if (finding.code === 'syntax') setView('text');
    showFinding({ ...finding });
  };

  const toolbar = (
    <div className="row view-toolbar">
      <Tabs label="View" look="segments" options={VIEWS} value={view} onChange={changeView} />
      {!isReadOnly && (
        <>
          <Button icon="undo" label="Undo" disabled={past.length === 0} onClick={() => draft.undo()} />
          <Button icon="redo" label="Redo" disabled={future.length === 0} onClick={() => draft.redo()} />
        </>
      )}
    </div>
  );

  return (
    <EditingContext value={editing}>
      <div className="editor" data-view={view}>
        {toolbar}
        {view === 'text' ? (
          <TextView key={String(isReadOnly)} check={check} shownFinding={shownFinding} />
        ) : syntaxError ? (
          <Empty
            icon="alert"
            title="The text cannot be drawn"
            action={<Button onClick={() => goTo(syntaxError)}>Fix it in the text</Button>}
          >
            Line {syntaxError.line}: {syntaxError.message}
          </Empty>
        ) : (
          <>
            <Suspense fallback={<Loading />}>
              <Graph />
            </Suspense>
            <Inspector key={`${isReadOnly} ${selected}`} shownFinding={shownFinding} onShown={showFinding} />
          </>
        )}
      </div>
      {mayTest && <Drawer check={check} bench={bench} onFinding={goTo} />}
      {newStepPlace && <StepPicker place={newStepPlace} onClose={() => addStep(undefined)} />}
    </EditingContext>
  );
}

function read(
  text: string,
  language: Language,
): Pick<Editing, 'definition' | 'outline' | 'keysAt'> & { syntaxError?: Finding } {
  const { value, syntaxFindings } = new SourceDocument(text);
  const definition = isJsonObject(value) ? value : {};
  let written: Written | undefined;
  const keysAt = (path: Path): string[] => {
    const keys = Object.keys(valueAt(definition, path) ?? {});
    // An object lists keys such as 404 in numeric order, so only the text knows theirs.
    if (!keys.some((key) => /^\d+$/.test(key))) return keys;
    written ??= new Written(normalised(text));
    const entries = written.entriesOf(written.at(path)?.node);
    return entries.length > 0 ? entries.map(({ key }) => String(key)) : keys;
  };
  return { definition, outline: outlineOf(definition, language), keysAt, syntaxError: syntaxFindings[0] };
}
