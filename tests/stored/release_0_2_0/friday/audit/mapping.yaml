sources:
  CUSTOMER: {file: customers.csv, key: CUSNO, sensitive: [CARD]}
  KINDS: {file: codes.xlsx, sheet: KINDS, key: [OLD]}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 1
every_record: {ACTION: change(), ID: CUSNO}
group:
  by: [BRANCH]
  header:
    - record: BAT
      fields: {BRANCH: BRANCH}

from: CUSTOMER
where: STATUS <> 'D'
reconcile:
  balances: {source: "cast(BALANCE as decimal(6, 2))", target: sum(CUS.BALANCE)}
records:
  - record: CUS
    fields: {NAME: NAME, KIND: "lookup(KINDS.NEW, KIND)", CARD: CARD, BALANCE: BALANCE}
deleted:
  - record: DEL
    fields: {NAME: CUS.NAME}
trailer:
  - record: END
    fields: {RECORDS: count(CUS), TOTAL: sum(CUS.BALANCE)}
