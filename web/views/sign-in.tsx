import { type ReactNode, useState } from 'react';
import { type ApiError, refreshAll, request } from '../api.js';
import icon from '../icon.svg';
import { Notice } from '../parts/layout.js';

const PROBLEMS: Record<number, string> = { 401: 'That token is not right.' };

export function SignIn(): ReactNode {
  const [problem, setProblem] = useState<string>();

  async function signIn(form: FormData): Promise<void> {
    const token = (form.get('token') as string).trim();
    try {
      await request('session', { method: 'POST', headers: { Authorization: `Bearer ${token}` } });
      await refreshAll();
    } catch (error) {
      setProblem(PROBLEMS[(error as ApiError).status] ?? (error as ApiError).message);
    }
  }

  return (
    <main className="sign-in">
      <form className="card" action={signIn}>
        <h1 className="brand">
          <img src={icon} alt="" /> Sign in to gush
        </h1>
        <p className="quiet">
          Open the link that <code>gush dashboard</code> printed, or enter its token. If the dashboard is part of an
          application, sign in there.
        </p>
        <label>
          Token
          <input name="token" type="password" pattern="\s*[!-~]+\s*" required autoFocus />
        </label>
        {problem && <Notice tone="failed">{problem}</Notice>}
        <button className="primary">Sign in</button>
      </form>
    </main>
  );
}
