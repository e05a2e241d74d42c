import { Component, type ReactNode } from 'react';
import { Notice } from './layout.js';

/** Keeps the rest of the page when a view cannot be drawn, as when an upgrade has replaced the file that it loads. */
export class Guard extends Component<{ children: ReactNode }, { problem?: string }> {
  override state: { problem?: string } = {};

  static getDerivedStateFromError(error: unknown): { problem: string } {
    return { problem: String(error) };
  }

  override render(): ReactNode {
    if (this.state.problem === undefined) return this.props.children;
    return (
      <Notice tone="failed" actions={<button onClick={() => location.reload()}>Reload</button>}>
        This view could not be drawn. {this.state.problem}
      </Notice>
    );
  }
}
