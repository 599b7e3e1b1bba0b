import Model.Ledger
/-! Answers and forks, as in `src/core/asks.ts`. -/

namespace State

def answer (s : State) (m : Moment) (ask : Handle) (value : Value) (digest : Digest) : Decision :=
  match s.receipts.lookup ask, s.opBehind .ask ask with
  | some receipt, _ => .refuse (.ofReceipt receipt digest)
  | none, none => .refuse .unknownAsk
  | none, some op =>
    if op.phase = .open ∧ s.ended.isNone ∧ op.deadline.all (m.now < ·) then .append [.answer ask.op value digest]
    else .refuse .conflict

/-- How many records a fork at this ask shares. -/
def forkPoint (s : State) (ask : Handle) : Option Nat :=
  (s.opBehind .ask ask).map fun op => (op.settledAt <|> s.ended.map (·.position)).getD s.length

/-- `s` is the parent's state at `forkPoint`. -/
def fork (s : State) (f : ForkRequest) : Decision :=
  if ¬(s.opBehind .ask f.ask).any (·.phase = .open) ∨ s.ended.isSome then .refuse .unknownAsk
  else if s.hasUnsettled .effect ∨ s.hasUnsettled .child then .refuse .unsettled
  else .unlessBlocked (f.pins.bind s.context.objectionTo) <|
    .append [.fork f.id s.id f.ask f.digest (f.pins.getD []), .answer f.ask.op f.value f.digest]

end State
