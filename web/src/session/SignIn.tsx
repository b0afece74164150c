import "./sign-in.css";
import { inBrowser } from "../lib/stored";
import { Field, Form } from "../ui/Form";
import logo from "../ui/logo.svg";
import { login } from "./backend";

const lastName = inBrowser("name");

export function SignIn({ onSignedIn }: { onSignedIn(user: string): void }) {
  async function submit({ name = "" }) {
    const { user } = await login(name);
    lastName.set(name);
    onSignedIn(user);
  }

  return (
    <main className="sign-in">
      <div className="sign-in-card">
        <img src={logo} alt="" width={56} height={56} />
        <h1>Welcome to Roomlog</h1>
        <p>Chat that picks up exactly where you left off.</p>
        <Form submitLabel="Sign in" onSubmit={submit}>
          <Field label="Your name" name="name" defaultValue={lastName.get()} placeholder="ada" autoFocus />
        </Form>
        <small>This is a demo with no passwords. Anyone can sign in under any name, including yours.</small>
      </div>
    </main>
  );
}
