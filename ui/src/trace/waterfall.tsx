import './trace.css';
import { type CSSProperties, Fragment, type KeyboardEvent, type ReactNode } from 'react';
import type { Recovery, RunTrace, StepTrace } from '../../../src/engine/trace.ts';
import { stateTones } from '../components/badges.tsx';
import { counted, elapsed } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { StepTile } from '../editor/step-tile.tsx';
import { whyNoSteps } from './why-no-steps.ts';

interface Props {
  trace: Pick<RunTrace, 'state' | 'steps' | 'durationMs' | 'omittedSteps' | 'written' | 'uncertain'> & {
    recoveries?: Recovery[];
  };
  /** A position in `trace.steps`. */
  openIndex: number | undefined;
  onOpen(index: number): void;
}

interface Row {
  step: StepTrace;
  index: number;
  depth: number;
  isGroup: boolean;
}

const WAITING_TYPES = ['wait', 'await', 'task'];

/** Each step below the one that contains it. */
function rowsOf(steps: StepTrace[]): Row[] {
  const children = Map.groupBy(steps.entries(), ([, step]) => step.parent);
  const below = (parent: number | undefined, depth: number): Row[] =>
    (children.get(parent) ?? []).flatMap(([index, step]) => [
      { step, index, depth, isGroup: children.has(index) },
      ...below(index, depth + 1),
    ]);
  return below(undefined, 0);
}

/** Round times, at most five of them, that divide the span evenly. */
function ticksOf(spanMs: number): number[] {
  const unit = [3_600_000, 60_000].find((size) => spanMs > 2.5 * size) ?? 1;
  const power = unit * 10 ** Math.floor(Math.log10(spanMs / unit / 5));
  const interval = power * ([1, 2, 5].find((factor) => spanMs / (power * factor) <= 5) ?? 10);
  return Array.from({ length: Math.ceil(spanMs / interval) }, (_, count) => count * interval);
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const rows = [...(event.currentTarget.parentElement?.querySelectorAll<HTMLElement>('button') ?? [])];
  const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const neighbour = direction && rows[rows.indexOf(event.currentTarget) + direction];
  if (!neighbour) return;
  event.preventDefault();
  neighbour.focus();
  neighbour.click();
}

export function Waterfall({ trace, openIndex, onOpen }: Props): ReactNode {
  const spanMs = Math.max(1, trace.durationMs, ...trace.steps.map((step) => step.startMs + step.durationMs));
  const ticks = ticksOf(spanMs);
  const percent = (milliseconds: number): string => `${(100 * milliseconds) / spanMs}%`;
  const extent = (part: { startMs: number; durationMs: number }): CSSProperties => ({
    left: percent(part.startMs),
    width: percent(part.durationMs),
  });
  const rows = rowsOf(trace.steps);
  // A recovery follows the last step that had begun by then. Its time is stored to the millisecond.
  const recoveries = Map.groupBy(trace.recoveries ?? [], ({ atMs }) =>
    Math.max(
      0,
      rows.findLastIndex(({ step }) => step.startMs <= atMs),
    ),
  );

  return (
    <div className="waterfall scroll" style={{ '--tick': percent(ticks[1] ?? spanMs) } as CSSProperties}>
      <div className="waterfall-row waterfall-head hint">
        <span>Step</span>
        <span>Status</span>
        <span>Time</span>
        <span className="track">
          {ticks.map((tick) => (
            <span key={tick} style={{ left: percent(tick) }}>
              {tick < spanMs * 0.86 && elapsed(tick)}
            </span>
          ))}
        </span>
      </div>
      {rows.map(({ step, index, depth, isGroup }, place) => {
        const calls = step.inspection?.exchanges ?? [];
        const isWait = WAITING_TYPES.includes(step.type);
        const state = isWait && step.state === 'running' ? 'waiting' : step.state;
        return (
          <Fragment key={index}>
            <button
              type="button"
              className="waterfall-row"
              aria-pressed={index === openIndex}
              tabIndex={index === (openIndex ?? 0) ? 0 : -1}
              data-tone={stateTones[step.state]}
              onClick={() => onOpen(index)}
              onKeyDown={moveFocus}
            >
              <span className="row" style={{ paddingLeft: Math.min(depth, 6) * 14 }}>
                <StepTile type={step.type} />
                <span className="truncate">
                  {step.id} <span className="hint">{noteOn(step)}</span>
                </span>
              </span>
              <span className="waterfall-status">{step.status ?? (state === 'completed' ? 'ok' : state)}</span>
              <span className="hint">{step.state !== 'skipped' && elapsed(step.durationMs)}</span>
              <span className="track">
                <i
                  className={isGroup || calls.length > 0 ? 'bar span' : isWait ? 'bar idle' : 'bar'}
                  style={extent(step)}
                />
                {calls.length === 0 &&
                  step.retries?.map(({ atMs, waitMs, outcome }) => (
                    <i
                      key={atMs}
                      className="bar retry"
                      title={`${outcome}, then a pause of ${elapsed(waitMs)}`}
                      style={extent({ startMs: atMs, durationMs: waitMs })}
                    />
                  ))}
                {calls.map((call) => (
                  <i
                    key={`${call.startMs} ${call.request.url}`}
                    className="bar"
                    data-tone={call.response && call.response.status < 400 ? 'info' : 'bad'}
                    style={extent(call)}
                  />
                ))}
              </span>
            </button>
            {recoveries.get(place)?.map(({ atMs, lostMs }) => (
              <p key={`${atMs} ${lostMs}`} className="waterfall-row recovery" data-tone="warning">
                <span className="row">
                  <Icon name="alert" />
                  <span className="truncate">Cut off here, and taken up {elapsed(lostMs)} later</span>
                </span>
                <span className="track">
                  <i style={{ left: percent(Math.min(atMs, spanMs)) }} />
                </span>
              </p>
            ))}
          </Fragment>
        );
      })}
      {trace.steps.length === 0 && <p className="hint padded">{whyNoSteps(trace)}</p>}
      {trace.omittedSteps ? (
        <p className="hint padded">{counted(trace.omittedSteps, 'more step')} ran, and are left out of the trace.</p>
      ) : null}
    </div>
  );
}

function noteOn({ index, attempts = 1, pages = 1, replayed, method }: StepTrace): string {
  const notes = [
    index !== undefined && `#${index}`,
    pages > 1 && `${pages} pages`,
    attempts > pages && `${attempts} attempts`,
    replayed && method && 'from the journal',
  ];
  return notes.filter(Boolean).join(' · ');
}
