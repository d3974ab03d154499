import { type ReactNode, useState } from 'react';
import type { Path } from '../../../src/document/finding.ts';
import type { InspectedExchange, StepTrace } from '../../../src/engine/trace.ts';
import { Badge, StatusBadge } from '../components/badges.tsx';
import { copyText } from '../components/export-text.ts';
import { elapsed } from '../components/format.tsx';
import { Notice } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import type { Step } from '../definition/outline.ts';
import { referenceTo } from '../definition/references.ts';
import { referenceRoots } from '../definition/traced-steps.ts';
import { JsonTree } from '../trace/json-tree.tsx';
import { Body, HeaderList } from '../trace/payload.tsx';
import { StepFacts } from '../trace/step-facts.tsx';

type Tab = 'response' | 'request' | 'output' | 'calls' | 'details';

interface Props {
  traced: StepTrace;
  /** Undefined if it is a step of a called workflow, or one that the draft no longer has. */
  step: Step | undefined;
  isCanned: boolean;
}

/** What one step of a test run sent, got and gave. */
export function StepInspection({ traced, step, isCanned }: Props): ReactNode {
  const { exchanges = [], output, logs = [] } = traced.inspection ?? {};
  const [callIndex, setCallIndex] = useState(exchanges.length - 1);
  const call = exchanges[callIndex];
  const [tab, setTab] = useState<Tab>(call?.response ? 'response' : traced.error ? 'details' : 'output');
  const [picked, setPicked] = useState<Path>();

  const roots = referenceRoots(traced, step, callIndex);
  const pickUnder = (root: Path | undefined): ((path: Path) => void) | undefined =>
    root &&
    ((path) => {
      setPicked([...root, ...path]);
      copyText(referenceTo([...root, ...path]), referenceTo([...root, ...path]));
    });
  const pickHeader = pickUnder(roots.headers);
  const openCall = (index: number): void => {
    setCallIndex(index);
    setPicked(undefined);
    setTab(exchanges[index]?.response ? 'response' : 'request');
  };

  const tabs: [Tab, ReactNode][] = [
    ['output', 'Output'],
    ['details', 'Details'],
  ];
  if (exchanges.length > 1) tabs.unshift(['calls', `Calls ${callIndex + 1}/${exchanges.length}`]);
  if (call) tabs.unshift(['request', 'Request'], ['response', 'Response']);

  return (
    <>
      <header className="pane-header">
        <strong className="truncate spacer">{traced.id}</strong>
        <Tabs label="Step details" options={tabs} value={tab} onChange={setTab} />
      </header>
      <div className="scroll padded stack">
        {tab === 'request' && call && <RequestView request={call.request} isCanned={isCanned} />}
        {tab === 'response' && call && (
          <ResponseView
            call={call}
            onPickBody={pickUnder(roots.body)}
            onPickHeader={pickHeader && ((name) => pickHeader([name]))}
          />
        )}
        {tab === 'calls' && <CallList traced={traced} exchanges={exchanges} current={callIndex} onOpen={openCall} />}
        {tab === 'output' &&
          (output === undefined ? (
            <p className="hint">No output was kept.</p>
          ) : (
            <JsonTree value={output} onPick={pickUnder(roots.output)} />
          ))}
        {tab === 'details' && <StepFacts step={traced} />}
        {logs.length > 0 && (tab === 'details' || tab === 'output') && (
          <pre className="text-block">{logs.join('\n')}</pre>
        )}
      </div>
      {(tab === 'response' || tab === 'output') && (
        <footer className="row reference-bar hint">
          {picked ? (
            <code className="token-expression">{referenceTo(picked)}</code>
          ) : (tab === 'output' ? roots.output : roots.body) ? (
            'Click a field to copy its reference.'
          ) : step ? (
            'The step did not go on with this, so no reference reads it.'
          ) : (
            'This is no step of the draft, so no reference reads it.'
          )}
          {picked?.[0] === 'response' && 'within this step only'}
        </footer>
      )}
    </>
  );
}

function RequestView({ request, isCanned }: Pick<InspectedExchange, 'request'> & { isCanned: boolean }): ReactNode {
  return (
    <>
      <pre className="text-block">
        <span className="method" data-method={request.method}>
          {request.method}
        </span>{' '}
        {request.url}
      </pre>
      {request.body !== undefined && <Body text={request.body} />}
      <HeaderList headers={request.headers} />
      {isCanned && request.connection && (
        <p className="hint">
          A real call also carries the credentials and headers of the connection {request.connection}.
        </p>
      )}
    </>
  );
}

interface ResponseProps {
  call: InspectedExchange;
  onPickBody?(path: Path): void;
  onPickHeader?(name: string): void;
}

function ResponseView({ call: { response, error }, onPickBody, onPickHeader }: ResponseProps): ReactNode {
  if (!response) return <Notice tone="bad">No response came. {error?.detail}</Notice>;
  return (
    <>
      {response.truncated && <Notice tone="info">Only the start of this long body was kept.</Notice>}
      <Body text={response.body} onPick={onPickBody} />
      <HeaderList headers={response.headers} status={response.status} onPick={onPickHeader} />
    </>
  );
}

interface CallListProps {
  traced: StepTrace;
  exchanges: InspectedExchange[];
  current: number;
  onOpen(index: number): void;
}

function CallList({ traced, exchanges, current, onOpen }: CallListProps): ReactNode {
  const total = Math.max(traced.attempts ?? 0, traced.pages ?? 0);
  return (
    <div>
      <p className="hint">
        Each attempt, page, poll and redirect{total > exchanges.length && `; the first ${exchanges.length} were kept`}.
      </p>
      {exchanges.map(({ request, response, error, startMs, durationMs }, index) => (
        <button
          key={`${startMs} ${request.url}`}
          type="button"
          className="row call"
          aria-pressed={index === current}
          onClick={() => onOpen(index)}
        >
          <span className="hint">{index + 1}</span>
          {response ? (
            <StatusBadge status={response.status} />
          ) : (
            <Badge tone="bad">{error?.code ?? 'no response'}</Badge>
          )}
          <code className="truncate spacer" title={request.url}>
            {request.url.replace(/^\w+:\/\/[^/]+/, '')}
          </code>
          <span className="hint">{elapsed(durationMs)}</span>
        </button>
      ))}
    </div>
  );
}
