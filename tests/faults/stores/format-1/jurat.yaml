{
 "cases": "cases.jsonl",
 "systems": {
  "old": {
   "python": "app:old",
   "version": "1"
  },
  "new": {
   "python": "app:new",
   "version": "1"
  }
 },
 "metrics": {
  "said": "not_empty",
  "good": {
   "type": "judge",
   "criterion": "It is right.",
   "python": "app:judge",
   "version": "1"
  }
 },
 "gate": {
  "baseline": "old"
 }
}