/** The API's answers, where they are more than the client's own data. */
import type { FlowData, JobData, LogLine } from '../../engine/data.js';

export interface FlowDetail extends FlowData {
  jobs: JobData[];
  page: { offset: number; limit: number; total: number };
}

export interface PanelData {
  title: string;
  content: unknown;
  /** What the panel's function threw. */
  error: string | null;
}

export interface JobDetail extends JobData {
  flow: Pick<FlowData, 'id' | 'name' | 'status'>;
  /** Of its first parents. */
  inputs: Pick<JobData, 'name' | 'state' | 'output'>[];
  logs: LogLine[];
  panels: PanelData[];
}

export interface PageSettings {
  namespace: string;
  readOnly: boolean;
  /** In milliseconds. */
  refresh: number;
  queueGroups: string[];
  workflows: string[];
  panels: string[];
  scripts: string[];
  /** Whether there is a token to sign in with. */
  hasToken: boolean;
}
