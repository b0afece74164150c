import type { ReactNode } from "react";

interface Props {
  art: ReactNode;
  title: ReactNode;
  text: ReactNode;
  children?: ReactNode;
}

/** Fills a pane that is empty, waiting or broken. */
export function Notice({ art, title, text, children }: Props) {
  return (
    <div className="notice">
      <div className="notice-art">{art}</div>
      <h2>{title}</h2>
      <p>{text}</p>
      {children}
    </div>
  );
}
