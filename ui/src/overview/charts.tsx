import { type ReactNode, useState } from 'react';
import type { Figures } from '../../../src/telemetry/activity.ts';
import { counted, elapsed } from '../components/format.tsx';

const MINUTE_MS = 60_000;
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const compact = new Intl.NumberFormat('en', { notation: 'compact' });

/** The lowest round number that is not below `value`, and whose half is round too. */
function roundTop(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return power * ([2, 4, 6, 8].find((factor) => power * factor >= value) ?? 10);
}

const highest = (minutes: Figures[], figure: keyof Figures): number =>
  Math.max(...minutes.map((minute) => minute[figure] ?? 0));

/** Stretches a drawing that is 100 high, and one wide for each minute, to the room that it has. */
function Plot({ width, children }: { width: number; children: ReactNode }): ReactNode {
  return (
    <svg className="plot" viewBox={`0 0 ${width} 100`} preserveAspectRatio="none" aria-hidden="true">
      {children}
    </svg>
  );
}

/** One bar for each minute, with its errors in red at the foot. */
export function Bars({ minutes, top = highest(minutes, 'calls') }: { minutes: Figures[]; top?: number }): ReactNode {
  const outline = (figure: 'calls' | 'errors'): string =>
    minutes
      // A single error among thousands of calls must still be seen.
      .map((minute, at) =>
        minute[figure] > 0 ? `M${at + 0.14} 100v-${Math.max((100 * minute[figure]) / top, 2)}h.72V100z` : '',
      )
      .join('');
  return (
    <Plot width={minutes.length}>
      <path className="plot-calls" d={outline('calls')} />
      <path className="plot-errors" d={outline('errors')} />
    </Plot>
  );
}

/** A minute with no call is a gap, and one that stands alone is a dash. */
export function Lines({ minutes, top = highest(minutes, 'p95Ms') }: { minutes: Figures[]; top?: number }): ReactNode {
  const line = (figure: 'medianMs' | 'p95Ms'): string =>
    minutes
      .map(({ [figure]: value }, at) => {
        if (value === undefined) return '';
        const y = 100 - (100 * value) / top;
        if (minutes[at - 1]?.calls) return `L${at + 0.5} ${y}`;
        return minutes[at + 1]?.calls ? `M${at + 0.5} ${y}` : `M${at + 0.14} ${y}h.72`;
      })
      .join('');
  return (
    <Plot width={minutes.length}>
      <path className="plot-p95" d={line('p95Ms')} />
      <path className="plot-median" d={line('medianMs')} />
    </Plot>
  );
}

interface ChartProps {
  minutes: Figures[];
  /** When the first minute began. */
  from: number;
}

export function CallsChart({ noun, ...props }: ChartProps & { noun: string }): ReactNode {
  const top = roundTop(highest(props.minutes, 'calls'));
  return (
    <Chart
      {...props}
      title={`${noun}s a minute`}
      legend={{ calls: 'all', errors: 'failed' }}
      scale={[top, top / 2].map(compact.format)}
      read={({ calls, errors }) => `${counted(calls, noun.toLowerCase())}, ${errors.toLocaleString('en')} failed`}
    >
      <Bars minutes={props.minutes} top={top} />
    </Chart>
  );
}

export function LatencyChart(props: ChartProps): ReactNode {
  const top = roundTop(highest(props.minutes, 'p95Ms'));
  return (
    <Chart
      {...props}
      title="Latency"
      legend={{ median: 'median', p95: '95th percentile' }}
      scale={[top, top / 2].map(elapsed)}
      read={({ medianMs, p95Ms = 0 }) =>
        medianMs === undefined ? 'no calls' : `median ${elapsed(medianMs)}, 95th percentile ${elapsed(p95Ms)}`
      }
    >
      <Lines minutes={props.minutes} top={top} />
    </Chart>
  );
}

interface FrameProps extends ChartProps {
  title: string;
  legend: Record<string, string>;
  /** The labels of the top and the middle. */
  scale: string[];
  read(minute: Figures): string;
  children: ReactNode;
}

function Chart({ title, legend, scale, minutes, from, read, children }: FrameProps): ReactNode {
  const [pointed, point] = useState<number>();
  const minute = pointed === undefined ? undefined : minutes[pointed];
  const timeAt = (at: number): string => timeOfDay.format(from + at * MINUTE_MS);
  const place = (at: number): { left: string } => ({ left: `${(100 * (at + 0.5)) / minutes.length}%` });
  const marked = [...minutes.keys()].filter((at) => (from / MINUTE_MS + at) % 15 === 0);
  return (
    <figure className="card chart">
      <figcaption className="row">
        <h2 className="spacer">{title}</h2>
        {minute ? (
          <span className="hint">
            {timeAt(pointed ?? 0)}: {read(minute)}
          </span>
        ) : (
          Object.entries(legend).map(([kind, label]) => (
            <span key={kind} className={`hint legend plot-${kind}`}>
              {label}
            </span>
          ))
        )}
      </figcaption>
      <div className="chart-scale hint">
        {[...scale, '0'].map((label) => (
          <span key={label}>{label}</span>
        ))}
      </div>
      <div
        className="chart-area"
        onPointerMove={({ clientX, currentTarget }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          point(Math.floor(((clientX - left) / width) * minutes.length));
        }}
        onPointerLeave={() => point(undefined)}
      >
        {children}
        {minute && <i style={place(pointed ?? 0)} />}
        {marked.map((at) => (
          <span key={at} className="hint" style={place(at)}>
            {timeAt(at)}
          </span>
        ))}
      </div>
    </figure>
  );
}
