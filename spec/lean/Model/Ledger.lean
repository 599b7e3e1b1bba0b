import Model.Commands
import Model.Fold
/-! Effects and doubts, as in `src/core/ledger.ts`. -/

def undoSuffix := "/$undo"

def isUndo (id : OpId) : Bool := id.endsWith undoSuffix

def Op.isInFlight (op : Op) (epoch : Nat) : Bool := op.phase = .running && op.intent.epoch = epoch

def Op.isOrphan (op : Op) (epoch : Nat) : Bool := op.phase = .running && op.intent.epoch ≠ epoch

namespace State

def isHeld (s : State) (id : OpId) (op : Op) : Bool :=
  op.phase = .doubt && (op.retryAt.isNone || (s.ended.isSome && !isUndo id))

def hasUnsettled (s : State) (kind : Kind) : Bool := s.ops.unsettled.any (·.2.kind = kind)

/-- The id of the undo that is due: the one under way, or else that of the newest undoable effect. -/
def nextUndo (s : State) : Option OpId :=
  if s.ended.all (·.status = .done) then none
  else match s.ops.unsettled.find? (isUndo ·.1) with
  | some (id, _) => (s.ops.all.find? (·.1 ++ undoSuffix == id)).map fun _ => id
  | none =>
    let due := s.ops.all.filter fun (id, op) =>
      op.kind = .effect && op.value.isSome && op.intent.undoable && s.forkedAt.all (· < op.position) &&
        (s.ops.get (id ++ undoSuffix)).isNone
    (due.mergeSort fun a b => b.2.settledAt.getD 0 ≤ a.2.settledAt.getD 0).head?.map (·.1 ++ undoSuffix)

def admit (s : State) (m : Moment) (id : OpId) (key : String) (recovery : Recovery) (undoable : Bool) : Decision :=
  match s.ops.get id with
  | none => .append [.intent id key m.epoch recovery undoable]
  | some op =>
    if op.phase = .running then .refuse .inDoubt
    else if op.phase = .doubt ∧ (s.isHeld id op ∨ op.intent.recovery ≠ .retry) then .refuse .inDoubt
    else .append [.intent id op.intent.key m.epoch recovery undoable]

def declareDoubt (s : State) (m : Moment) (id : OpId) (cause : Cause) (value : Option Value) (retryAt : Option Nat) :
    Decision :=
  match (s.ops.get id).filter fun op => op.isInFlight m.epoch || (op.phase = .doubt && !s.isHeld id op) with
  | none => .refuse .notAdmitted
  | some op =>
    .append [.doubt id cause value (if op.intent.recovery = .hold ∨ cause = .invalidResult then none else retryAt)]

def doubtOrphans (s : State) (m : Moment) : List Fact :=
  (s.ops.all.filter (·.2.isOrphan m.epoch)).map fun (id, op) =>
    .doubt id .crash none (if op.intent.recovery = .hold then none else m.now)

def opBehind (s : State) (kind : Kind) (handle : Handle) : Option Op :=
  (s.ops.get handle.op).filter fun op => op.kind = kind && op.handle handle.op = handle

def _root_.Refusal.ofReceipt (receipt digest : Digest) : Refusal := if receipt = digest then .duplicate else .conflict

def resolve (s : State) (m : Moment) (doubt : Handle) (happened : Bool) (value : Option Value) (digest : Digest)
    (late : Bool) : Decision :=
  let resolution := Decision.append [.resolution doubt.op happened (if happened then value else none) digest]
  match s.opBehind .effect doubt, s.receipts.lookup doubt with
  | none, none => .refuse .unknownDoubt
  | none, some receipt => .refuse (.ofReceipt receipt digest)
  | some op, receipt =>
    if late ∧ happened ∧ op.phase = .open then resolution
    else if let some receipt := receipt then .refuse (.ofReceipt receipt digest)
    else if ¬(op.phase = .doubt ∨ op.isOrphan m.epoch) then .refuse .conflict
    else if ¬happened ∧ op.cause = some .invalidResult then .refuse .conflict
    else resolution

end State
