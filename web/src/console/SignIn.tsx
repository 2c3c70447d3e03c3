import { useSignal } from "@preact/signals";
import { Heading } from "../shared/Frame";
import { Failure } from "./Failure";
import { TextField } from "./forms";
import { rejection, signIn, token } from "./session";
import { text } from "./text";

export function SignIn() {
  const pasted = useSignal(token.peek());
  return (
    <form
      class="card stack"
      onSubmit={(event) => {
        event.preventDefault();
        void signIn(pasted.value);
      }}
    >
      <Heading title={text.signIn} />
      <p>
        {text.signInExplained} <code>sluis token</code>.
      </p>
      <Failure error={rejection.value} />
      <TextField
        required
        type="password"
        label={text.clientToken}
        hint={text.tokenKept}
        value={pasted.value}
        onChange={(value) => (pasted.value = value)}
      />
      <div>
        <button class="button primary">{text.signIn}</button>
      </div>
    </form>
  );
}
