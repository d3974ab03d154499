import { useEffect, useState } from 'react';
import type { Finding } from '../../../src/document/finding.ts';
import type { DraftReport } from '../../../src/service/service.ts';
import { api } from '../api/api.ts';

export interface Check {
  report: DraftReport;
  /** The text that the report is about. It lags behind the draft for a moment after each change. */
  text?: string;
  error?: unknown;
}

const RETRY_MS = 5000;

/** A finding, which refuses a save, or a warning, which does not. */
export interface Remark extends Finding {
  tone: 'bad' | 'warning';
}

export function remarksIn({ findings, warnings }: DraftReport): Remark[] {
  return [
    ...findings.map((finding): Remark => ({ ...finding, tone: 'bad' })),
    ...warnings.map((warning): Remark => ({ ...warning, tone: 'warning' })),
  ];
}

/** The server's findings for the text. While there are some, the inputs and writes are the last known ones. */
export function useReport(name: string, text: string, isEnabled: boolean): Check {
  const [check, setCheck] = useState<Check>({ report: { findings: [], warnings: [], inputs: [], writes: [] } });
  useEffect(() => {
    if (!isEnabled) return;
    let isWanted = true;
    let timer: number | undefined;
    const run = async (): Promise<void> => {
      try {
        const report = await api.check(name, text);
        const { findings, warnings } = report;
        if (isWanted)
          setCheck((last) => ({ text, report: findings.length > 0 ? { ...last.report, findings, warnings } : report }));
      } catch (error) {
        if (!isWanted) return;
        setCheck((last) => ({ ...last, error }));
        timer = window.setTimeout(run, RETRY_MS);
      }
    };
    run();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [name, text, isEnabled]);
  return check;
}
