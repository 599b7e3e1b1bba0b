import Tie.Write
/-! The compiled model: a line out for each line in. -/

partial def serve (input output : IO.FS.Stream) (limits : Limits) (store : Store) : IO Unit := do
  let line ← input.getLine
  if line.isEmpty then return
  let unreadable {α} : IO α := throw (.userError s!"The model cannot read: {line}")
  match (line.dropEnd 1).toString.splitOn " " with
  | "reset" :: words =>
    let some limits := readAll words | unreadable
    output.putStrLn "reset"
    serve input output limits fun _ => {}
  | ["show", run] =>
    output.putStrLn (store run).state.line
    serve input output limits store
  | words =>
    let some event := readAll words | unreadable
    let step := store.step limits event
    output.putStrLn step.line
    serve input output limits step.store

def main : IO Unit := do serve (← IO.getStdin) (← IO.getStdout) ⟨0, 0, 0⟩ fun _ => {}
