import { Component, type ReactNode } from "react";

/** Shows `text` if rendering it throws, so that no message can blank the app for everyone who reads it. */
export class Fallback extends Component<{ text: string; children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    return this.state.failed ? this.props.text : this.props.children;
  }
}
