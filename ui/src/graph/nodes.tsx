import type { Node, NodeProps } from '@xyflow/react';
import type { ReactNode } from 'react';
import { formatPath, type Path } from '../../../src/document/finding.ts';
import { Badge, stateTones } from '../components/badges.tsx';
import { counted, elapsed } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { type Step, stepWithFinding } from '../definition/outline.ts';
import { valueAt } from '../definition/paths.ts';
import { isOfCalledWorkflow } from '../definition/traced-steps.ts';
import { REPLY, SETTINGS, useEditing } from '../editor/editing.ts';
import { selectedStep } from '../editor/step-actions.ts';
import { StepTile } from '../editor/step-tile.tsx';
import type { Box, Drawing } from './layout.ts';
import { RequestMarks, Summary } from './summaries.tsx';

export type CardNode = Node<{ step: Step; isHeader: boolean }, 'card'>;
type GapNode = Node<{ path: Path }, 'gap'>;
type TerminalNode = Node<{ isReply: boolean }, 'terminal'>;
export type GraphNode = CardNode | GapNode | TerminalNode;

const GAP_SIZE = 20;

export function nodesOf(drawing: Drawing, isReadOnly: boolean): GraphNode[] {
  // With sizes given and no handles to measure, only the nodes in view are ever rendered.
  const placed = (id: string, { x, y, width, height }: Box): Omit<Node, 'data' | 'type'> => ({
    id,
    position: { x, y },
    width,
    height,
    measured: { width, height },
    handles: [],
    draggable: false,
  });
  const cards = drawing.cards.map(
    ({ step, box, frame }): CardNode => ({
      ...placed(step.key, box),
      type: 'card',
      data: { step, isHeader: frame !== undefined },
      draggable: !isReadOnly,
    }),
  );
  const gaps = (isReadOnly ? [] : drawing.gaps).map(
    ({ path, x, y }): GapNode => ({
      ...placed(`gap ${path}`, { x: x - GAP_SIZE / 2, y: y - GAP_SIZE / 2, width: GAP_SIZE, height: GAP_SIZE }),
      type: 'gap',
      data: { path },
    }),
  );
  return [
    { ...placed('request', drawing.request), type: 'terminal', data: { isReply: false } },
    { ...placed('reply', drawing.reply), type: 'terminal', data: { isReply: true } },
    ...cards,
    ...gaps,
  ];
}

const FLAGS = { when: 'if', optional: 'optional', retry: 'retry', paginate: 'pages', poll: 'poll', cache: 'cache' };

function Card({ data: { step, isHeader } }: NodeProps<CardNode>): ReactNode {
  const editing = useEditing();
  const { outline, report, lastRun, select } = editing;
  const findings = report.findings.filter((finding) => stepWithFinding(outline, finding) === step);
  const warnings = report.warnings.filter((warning) => stepWithFinding(outline, warning) === step);
  const passes =
    lastRun?.steps.filter((pass) => pass.id === step.id && !isOfCalledWorkflow(lastRun, pass, outline)) ?? [];
  const pass = passes.find(({ state }) => state === 'failed') ?? passes[0];
  const flags = Object.entries(FLAGS).filter(([key]) => valueAt(step.value, [key]));
  return (
    <button
      type="button"
      className={isHeader ? 'step-card header' : 'step-card'}
      tabIndex={-1}
      aria-label={`Step ${step.id}`}
      aria-pressed={selectedStep(editing) === step}
      data-invalid={findings.length > 0}
      onClick={() => select(step.path)}
    >
      <StepTile type={step.type} />
      <span className="step-text">
        <strong className="truncate">{step.id || 'No id'}</strong>
        <Summary step={step} />
      </span>
      <span className="step-marks">
        {flags.map(([key, label]) => (
          <Badge key={key}>{label}</Badge>
        ))}
        {findings.length > 0 && (
          <Badge tone="bad" title={findings.map(({ message }) => message).join('\n')}>
            {findings.length} to fix
          </Badge>
        )}
        {warnings.length > 0 && (
          <Badge tone="warning" title={warnings.map(({ message }) => message).join('\n')}>
            {counted(warnings.length, 'warning')}
          </Badge>
        )}
        {pass && (
          <Badge tone={stateTones[pass.state]}>
            {pass.state !== 'completed'
              ? pass.state
              : passes.length > 1
                ? `✓ ${passes.length}×`
                : `✓ ${elapsed(pass.durationMs)}`}
          </Badge>
        )}
      </span>
    </button>
  );
}

function Gap({ data: { path } }: NodeProps<GapNode>): ReactNode {
  const { addStep } = useEditing();
  return (
    <button
      type="button"
      className="gap"
      tabIndex={-1}
      aria-label={`Add a step at ${formatPath(path)}`}
      title="Add a step"
      onClick={() => addStep(path)}
    >
      <Icon name="plus" />
    </button>
  );
}

function Terminal({ data: { isReply } }: NodeProps<TerminalNode>): ReactNode {
  const editing = useEditing();
  const { outline, report, selected, select } = editing;
  const isMine = (key: unknown): boolean => String(key).startsWith('response') === isReply;
  return (
    <button
      type="button"
      className="terminal"
      tabIndex={-1}
      aria-label={isReply ? 'Reply' : 'Request'}
      aria-pressed={!selectedStep(editing) && isMine(selected[0])}
      data-invalid={report.findings.some((finding) => !stepWithFinding(outline, finding) && isMine(finding.path))}
      onClick={() => select(isReply ? REPLY : SETTINGS)}
    >
      <Icon name={isReply ? 'reply' : 'request'} />
      <span className="terminal-label">
        {isReply ? 'Reply' : 'Request'}
        {!isReply && <RequestMarks />}
      </span>
    </button>
  );
}

export const nodeTypes = { card: Card, gap: Gap, terminal: Terminal };
