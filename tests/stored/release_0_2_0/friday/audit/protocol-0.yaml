encoding: ascii
records:
  BAT: {TYPE: {type: char(3), value: BAT}, BRANCH: char(1)}
  CUS: {TYPE: {type: char(3), value: CUS}, ACTION: char(1), ID: digits(4), NAME: char(10), KIND: {type: char(3), allowed: [PER, COM]}, CARD: char(16), BALANCE: digits(6:2)}
  DEL: {TYPE: {type: char(3), value: DEL}, ACTION: char(1), ID: digits(4), NAME: char(10)}
  END: {TYPE: {type: char(3), value: END}, RECORDS: digits(4), TOTAL: digits(8:2)}
