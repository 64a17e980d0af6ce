# A device-code sign-in. In this folder:
#
#   ace-hitl drill run --script drill.yml -- python3 app.py
#
# With the extra 'browser', the drill reads the page itself and meets the second gate:
#
#   ace-hitl drill run --script drill.yml --url http://127.0.0.1:8765 -- python3 app.py 8765

ready:
  expectText: Waiting for approval

gates:
  - name: Approve the device
    instructions: Open the address that the app printed, and enter your name and its code.
    showOutput: true
    expectText: Signed in as
    manualContinue: false
    choices:
      - {id: again, label: Show the code again, outcome: retry}
      - {id: blocked, label: I cannot sign in, outcome: fail}

  - name: See the signed-in page
    instructions: Does the app's front page now greet you by name?
    selector: "#status"
    expectText: Signed in as
    choices:
      - {id: seen, label: It does}
      - {id: missing, label: It does not, outcome: fail}
    inputs:
      - {id: note, label: What the page says, sensitive: false}

checks:
  - name: The app recorded the sign-in
    expectText: Signed in as
