import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";
import { Form } from "./Form";
import { IconButton } from "./IconButton";

interface Props {
  title: string;
  onClose(): void;
  children: ReactNode;
}

/** A modal dialog, open while it is rendered. */
export function Dialog({ title, onClose, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, [type=submit]")?.focus();
    // Closing it before it leaves the page is what returns the focus.
    return () => dialog?.close();
  }, []);

  return createPortal(
    <dialog
      ref={ref}
      className="dialog"
      aria-labelledby={titleId}
      onCancel={onClose}
      onMouseDown={(event) => event.target === event.currentTarget && onClose()}
    >
      <div className="dialog-body">
        <header>
          <h2 id={titleId}>{title}</h2>
          <IconButton label="Close" icon={X} onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>,
    document.body,
  );
}

/** Asks before something that is hard to undo. */
export function Confirm(props: Props & { action: string; onConfirm(): unknown }) {
  const { title, action, onConfirm, onClose, children } = props;
  const confirm = async () => {
    await onConfirm();
    onClose();
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <Form danger submitLabel={action} onSubmit={confirm} onCancel={onClose}>
        <p>{children}</p>
      </Form>
    </Dialog>
  );
}
