import Proof.Allowed
/-! What one record can do to one operation. -/

/-- Operations keep their origin, settled ones keep everything, and new ones satisfy `fresh`. -/
structure Grows (fresh : Origin → Prop) (a b : Ops) : Prop where
  keeps : ∀ id op, a.get id = some op →
    ∃ next, b.get id = some next ∧ next.toOrigin = op.toOrigin ∧ (op.isSettled → next = op)
  adds : ∀ id next, a.get id = none → b.get id = some next → fresh next.toOrigin

theorem get_add (ops : Ops) (id other : OpId) (op : Op) :
    (ops.add id op).get other = if other = id ∧ ops.get id = none then some op else ops.get other := by
  unfold Ops.add; cases ops.get id <;> simp

theorem get_change (ops : Ops) (id other : OpId) (update : Op → Op) :
    (ops.change id update).get other = (ops.get other).map fun op => if other = id ∧ ¬op.isSettled then update op else op := by
  unfold Ops.change
  by_cases same : other = id
  · subst same
    cases found : ops.get other with
    | none => simp [found]
    | some op => cases settled : op.isSettled <;> simp [Option.filter, found, settled]
  · split <;> simp [same]

theorem Grows.refl {fresh ops} : Grows fresh ops ops := ⟨by grind, by grind⟩

theorem Grows.add {fresh : Origin → Prop} {ops : Ops} {id} {op : Op} (isFresh : ops.get id = none → fresh op.toOrigin) :
    Grows fresh ops (ops.add id op) := ⟨by grind [get_add], by grind [get_add]⟩

theorem Grows.change {fresh a b id} {update : Op → Op} (grows : Grows fresh a b)
    (origin : ∀ op, (update op).toOrigin = op.toOrigin) : Grows fresh a (b.change id update) := by
  constructor
  · intro other op found
    have ⟨next, found, _⟩ := grows.keeps other op found
    simp only [get_change, found, Option.map_some]
    grind
  · intro other next absent found
    simp only [get_change, Option.map_eq_some_iff] at found
    have ⟨middle, found, _⟩ := found
    have := grows.adds other middle absent found
    grind

/-- A new operation starts here and now, and only an intent starts an effect. -/
def Fresh (s : State) (fact : Fact) (origin : Origin) : Prop :=
  origin.round = s.round ∧ origin.position = s.length ∧ (origin.kind = .effect → fact.acts)

theorem recorded_grows {s : State} {r : Record} (allowed : Allowed s r.fact) (forward : r.fact.rewinds = false) :
    Grows (Fresh s r.fact) s.ops (s.recorded r) := by
  unfold State.recorded State.opened
  split
  all_goals try refine Grows.change ?_ fun _ => rfl
  all_goals first
    | exact .refl
    | exact .add fun _ => by simp_all [Fresh, Fact.acts, Allowed, IsUnsettled]
    | simp_all [Fact.rewinds]

theorem apply_grows {s : State} {r : Record} (allowed : Allowed s r.fact) (forward : r.fact.rewinds = false) :
    Grows (Fresh s r.fact) s.ops (s.apply r).ops := by
  show Grows _ _ (s.opsAfter r)
  unfold State.opsAfter
  split
  · exact (recorded_grows allowed forward).change fun _ => rfl
  · exact recorded_grows allowed forward

theorem failed_eq_some {s : State} {id op} (failed : s.failed = some (id, op)) :
    s.ops.get id = some op ∧ op.value = none := by
  simp [State.failed, Option.bind_eq_some_iff] at failed
  grind

theorem rewinds_cases {s : State} {r : Record} (rewinds : r.fact.rewinds) :
    (s.apply r).ops = s.ops.without (State.forgetsOnRebind s.rebindPoint) ∨
      r.fact = .retry ∧ (s.apply r).ops = s.opsAfterRetry := by
  cases fact : r.fact <;> simp_all [Fact.rewinds, State.apply, State.opsAfter, State.delivery, State.recorded]

/-- A rewind only forgets, except that it opens a failed child again. -/
theorem rewind_shrinks {s : State} {r : Record} {id next} (rewinds : r.fact.rewinds)
    (found : (s.apply r).ops.get id = some next) :
    ∃ op, s.ops.get id = some op ∧ next.toOrigin = op.toOrigin ∧ (op.kind ≠ .child → next = op) := by
  have kept {forgets} (found : (s.ops.without forgets).get id = some next) :
      ∃ op, s.ops.get id = some op ∧ next.toOrigin = op.toOrigin ∧ (op.kind ≠ .child → next = op) :=
    ⟨next, (Option.filter_eq_some_iff.mp found).1, rfl, fun _ => rfl⟩
  rcases rewinds_cases (s := s) rewinds with same | ⟨_, same⟩ <;> rw [same] at found
  · exact kept found
  · unfold State.opsAfterRetry at found
    split at found
    · rename_i failed
      have := failed_eq_some failed
      split at found
      · rw [get_add] at found
        split at found
        · cases found; grind
        · exact kept found
      · exact kept found
    · exact kept found

/-- No operation comes from the future, and no effect began after the latest intent. -/
def Tidy (s : State) : Prop :=
  ∀ id op, s.ops.get id = some op →
    op.round ≤ s.round ∧ op.position < s.length ∧ (op.kind = .effect → op.position < s.acted)

theorem apply_counters (s : State) (r : Record) :
    (s.apply r).length = s.length + 1 ∧ (s.apply r).round = (if r.fact.rewinds then s.round + 1 else s.round) ∧
      (s.apply r).acted = (if r.fact.acts then s.length + 1 else s.acted) := ⟨rfl, rfl, rfl⟩

theorem Tidy.apply {s : State} {r : Record} (allowed : Allowed s r.fact) (tidy : Tidy s) : Tidy (s.apply r) := by
  intro id next found
  have := apply_counters s r
  cases rewinds : r.fact.rewinds
  · have grows := apply_grows allowed rewinds
    cases before : s.ops.get id with
    | none => have := grows.adds id next before found; grind [Fresh]
    | some op => have := grows.keeps id op before; have := tidy id op before; grind
  · have ⟨op, before, _⟩ := rewind_shrinks rewinds found
    have := tidy id op before
    grind

theorem Valid.tidy {log : Log} (valid : Valid log) : Tidy (fold log) :=
  valid.onward (before := []) (fun _ _ found => nomatch found) fun _ _ => Tidy.apply
