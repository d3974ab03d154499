import { type KeyboardEvent, type PointerEvent, type ReactNode, useState } from 'react';
import type { Finding } from '../../../src/document/finding.ts';
import { messageOf } from '../api/client.ts';
import { Badge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { counted, Prose } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { Empty } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { normalised, withLineEndsOf } from '../definition/line-ends.ts';
import { applySuggestion } from '../definition/quick-fix.ts';
import type { TestBench } from '../test-run/test-bench.ts';
import { TestPanel } from '../test-run/test-panel.tsx';
import { useEditing } from './editing.ts';
import { type Check, remarksIn } from './use-report.ts';

interface Props {
  check: Check;
  bench: TestBench;
  onFinding(finding: Finding): void;
}

const MIN_HEIGHT = 160;
const ROOM_ABOVE = 180;

/** The panel below the editor, with the test run and the findings. */
export function Drawer({ check, bench, onFinding }: Props): ReactNode {
  const [tab, setTab] = useState<'test' | 'findings'>('test');
  const [isOpen, setOpen] = useState(true);
  const [chosenHeight, setHeight] = useState<number>();
  const height = chosenHeight ?? Math.round(innerHeight * (bench.state.hasRun ? 0.4 : 0.32));
  const [toolbar, setToolbar] = useState<HTMLElement | null>(null);
  const { findings, warnings } = check.report;
  const open = (next: typeof tab): void => {
    setTab(next);
    setOpen(true);
  };
  const resize = (wanted: number): void => setHeight(Math.max(MIN_HEIGHT, Math.min(wanted, innerHeight - ROOM_ABOVE)));
  const onDrag = (event: PointerEvent): void => {
    if (event.currentTarget.hasPointerCapture(event.pointerId)) resize(innerHeight - event.clientY);
  };
  const onKeyDown = ({ key }: KeyboardEvent): void => resize(height + ({ ArrowUp: 40, ArrowDown: -40 }[key] ?? 0));

  const count = findings.length > 0 && <Badge tone="bad">{findings.length}</Badge>;
  const tabs = [
    ['test', 'Test'],
    [
      'findings',
      <>
        Findings {count} {warnings.length > 0 && <Badge tone="warning">{warnings.length}</Badge>}
      </>,
    ],
  ] as const;
  return (
    <section className="drawer pane" style={isOpen ? { height } : undefined} aria-label="Test and findings">
      {isOpen && (
        <hr
          className="drawer-grip"
          aria-label="Height of the panel"
          aria-valuenow={height}
          tabIndex={0}
          onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
          onPointerMove={onDrag}
          onKeyDown={onKeyDown}
        />
      )}
      <header className="pane-header">
        <Tabs label="Panel" options={tabs} value={isOpen ? tab : undefined} onChange={open} />
        <div ref={setToolbar} className="row test-toolbar" />
        <CheckStatus check={check} />
        <Button
          icon="down"
          label={isOpen ? 'Hide the panel' : 'Show the panel'}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        />
      </header>
      <div className="drawer-body" hidden={!isOpen || tab !== 'test'}>
        <TestPanel bench={bench} toolbar={toolbar} onStart={() => open('test')} onFindings={() => open('findings')} />
      </div>
      {isOpen && tab === 'findings' && <FindingList check={check} onFinding={onFinding} />}
    </section>
  );
}

function CheckStatus({ check: { report, text, error } }: { check: Check }): ReactNode {
  const [first] = remarksIn(report);
  const count =
    first?.tone === 'bad' ? counted(report.findings.length, 'finding') : counted(report.warnings.length, 'warning');
  const problem = error ? `Not checked: ${messageOf(error)}` : first && `${count}: ${first.message}`;
  return (
    <output className="row check-status" data-tone={error ? 'bad' : (first?.tone ?? 'good')}>
      {(problem || text !== undefined) && <Icon name={problem ? 'alert' : 'check'} />}
      <span className="truncate">
        <Prose text={problem ?? (text === undefined ? 'Checking…' : 'No findings')} />
      </span>
    </output>
  );
}

function FindingList({ check, onFinding }: Pick<Props, 'check' | 'onFinding'>): ReactNode {
  const { draft, isReadOnly } = useEditing();
  const { report, text } = check;
  const remarks = remarksIn(report);
  if (remarks.length === 0) {
    return (
      <Empty icon="check" title="Nothing to fix">
        Keys, references, expressions and retries are checked as you type.
      </Empty>
    );
  }
  return (
    <ul className="findings scroll">
      {remarks.map((finding) => {
        const { code, path, line, column, message, suggestion, tone } = finding;
        const fixed = isReadOnly || text === undefined ? undefined : applySuggestion(normalised(text), finding);
        return (
          <li key={`${line}:${column} ${path} ${message}`} className="row" data-tone={tone}>
            <button type="button" className="row spacer" onClick={() => onFinding(finding)}>
              <Icon name="alert" />
              <span className="spacer">
                <Prose text={message} />
              </span>
              <code className="hint">
                {path} · {line}:{column}
              </code>
              {tone === 'warning' && <Badge tone={tone}>warning</Badge>}
              <Badge>{code}</Badge>
            </button>
            {fixed !== undefined && (
              <Button onClick={() => draft.settle().text === text && draft.change(() => withLineEndsOf(text, fixed))}>
                Use {suggestion}
              </Button>
            )}
          </li>
        );
      })}
    </ul>
  );
}
