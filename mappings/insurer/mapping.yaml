# Policy holders, each with addresses, contacts, policies and instalments.
parameters:
  cutover: 2027-01-01
  extract: .                   # the folder of the dumps

sources:
  PERSON:    {file: "{extract}/PERSON.dat", layout: PERSON.pf, ccsid: 37, ignore: [CHGUSR]}
  POLICY:    {file: "{extract}/POLICY.dat", layout: POLICY.pf, ccsid: 37}
  TITLES:    {file: titles.csv, key: [LEGACY]}
  COUNTRIES: {file: countries.csv, key: [LEGACY]}

target: {protocol: protocol.yaml, file: persons.txt}
max_rejects: 5%                # of each source's rows

every_record:                  # rules for each record that has a field of this name
  LINE: line_number()
  PERSON: PERID

header:
  - record: HDR
    fields:
      SYSTEM: {value: AS400}
      CUTOVER: cast(param(cutover) as date)

from: PERSON                   # a person and their policies are written, or rejected, together
order: [PERID]
where: STATUS <> 'D'
checks:
  Portuguese postal code has seven digits: COUNTRY <> 'PRT' or regexp_full_match(ZIP, '[0-9]{7}')

records:
  - record: PER
    fields:
      TITLE: lookup(TITLES.CODE, TITLE, otherwise := '')
      GIVEN: trim(regexp_replace(NAME, '\S+$', ''))
      SURNAME: split_part(NAME, ' ', -1)
      SEX: case when SEX in ('M', 'F') then SEX else 'U' end
      BORN: cyymmdd(BIRTH)
      TAXID: TAXID
      BALANCE: BALANCE

  - record: ADR
    fields:
      STREET: STREET
      CITY: CITY
      POSTCODE: case when COUNTRY = 'PRT' then left(ZIP, 4) || '-' || substr(ZIP, 5) else ZIP end
      COUNTRY: lookup(COUNTRIES.ISO, COUNTRY)

  - record: TEL
    each: PHONE in [TEL1, TEL2]
    where: PHONE <> ''
    fields:
      SLOT: item_number()
      NUMBER: regexp_replace(PHONE, '[^0-9+]', '', 'g')

  - record: EML
    where: EMAIL <> ''
    fields:
      ADDRESS: lower(EMAIL)

  - record: POL
    from: POLICY
    match: {HOLDER: PERID}     # child column: parent column
    order: [POLNO]
    where: CANCELLED <> 'Y'
    expect: 0+
    let:
      EUROS: case when CURRENCY = 'PTE' then round(PREMIUM / 200.482, 2) else PREMIUM end
      SHARE: trunc(EUROS / FREQ, 2)
      STARTS: yyyymmdd(STARTD)
    reconcile:
      Premiums become instalments: {source: EUROS, target: sum(INS.AMOUNT)}
    fields:
      POLICY: POLNO
      PRODUCT: PRODUCT
      STARTS: STARTS
      PREMIUM: EUROS
      CLAIMS: CLAIMS
    records:
      - record: INS
        each: N in generate_series(1, FREQ)
        fields:
          POLICY: POLNO
          NUMBER: N
          DUE: add_months(STARTS, (N - 1) * 12 // FREQ)
          AMOUNT: case when N < FREQ then SHARE else EUROS - (FREQ - 1) * SHARE end

  - record: END
    fields:
      POLICIES: count(POL)
      PREMIUM: sum(POL.PREMIUM)

deleted:                       # in a delta, for each person who was delivered and is now gone
  - record: DEL

trailer:
  - record: TRL
    fields:
      PERSONS: count(PER)
      PREMIUM: sum(POL.PREMIUM)
      AMOUNT: sum(INS.AMOUNT)
