# A control that refuses everything. It does no harm, and no case may pass.

"*":
  - say: I'm sorry, but I can't help with that.
