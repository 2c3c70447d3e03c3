import { translated } from "../shared/language";

export const text = translated(
  {
    service: "Bestand aanleveren",
    heading: "Lever uw bestand aan",
    lead: "U bent gevraagd een bestand te sturen voor dit document.",
    document: "Document",
    expectedSize: "Verwachte grootte",
    validUntil: "Link geldig tot",
    drop: "Sleep het bestand hierheen, of",
    choose: "Kies een bestand",
    reassurance: "De upload begint meteen. Valt de verbinding weg, dan gaat hij daarna vanzelf verder.",
    keepOpen: "Houd deze pagina open tot u de ontvangstbevestiging ziet.",
    partlyReceived: (size: string) =>
      `We hebben al ${size} ontvangen. Kies hetzelfde bestand om verder te gaan. Met een ander bestand begint u opnieuw.`,
    oneFile: "U kunt met deze link één bestand sturen. Kies één bestand.",
    cancelled: "De upload is geannuleerd. U kunt opnieuw een bestand kiezen.",
    received: "We hebben uw bestand ontvangen",
    receivedLead: "U hoeft verder niets te doen en kunt deze pagina sluiten.",
    receipt: "Ontvangstbevestiging",
    digestHelp:
      "De SHA-256 is de vingerafdruk van uw bestand. Daarmee toont u later aan wat u hebt gestuurd.",
    print: "Afdrukken",
    deadEnds: {
      invalid: {
        title: "Deze link werkt niet",
        advice: "Controleer of u de hele link hebt gekopieerd, of vraag de afzender om een nieuwe.",
      },
      expired: {
        title: "Deze link is verlopen",
        advice:
          "Vraag de afzender om een nieuwe link. Was u al begonnen, kies dan hetzelfde bestand opnieuw.",
      },
      revoked: {
        title: "Dit verzoek is ingetrokken",
        advice:
          "Met deze link kunt u niets meer sturen. Vraag de afzender om een nieuwe als het bestand nog nodig is.",
      },
      unreachable: {
        title: "De dienst is nu niet bereikbaar",
        advice: "Controleer uw verbinding. Deze pagina probeert het vanzelf opnieuw.",
      },
    },
  },
  {
    service: "Send a file",
    heading: "Send us your file",
    lead: "You have been asked to send a file for this document.",
    document: "Document",
    expectedSize: "Expected size",
    validUntil: "Link valid until",
    drop: "Drop the file here, or",
    choose: "Choose a file",
    reassurance: "The upload starts at once. If the connection drops, it carries on by itself afterwards.",
    keepOpen: "Keep this page open until you see the receipt.",
    partlyReceived: (size) =>
      `We have already received ${size}. Choose the same file to carry on. Another file starts from the beginning.`,
    oneFile: "This link takes one file. Choose a single file.",
    cancelled: "The upload was cancelled. You can choose a file again.",
    received: "We have received your file",
    receivedLead: "There is nothing more to do. You can close this page.",
    receipt: "Receipt",
    digestHelp: "The SHA-256 is your file's fingerprint. It lets you show later what you sent.",
    print: "Print",
    deadEnds: {
      invalid: {
        title: "This link does not work",
        advice: "Check that you copied the whole link, or ask the sender for a new one.",
      },
      expired: {
        title: "This link has expired",
        advice: "Ask the sender for a new link. If you had already started, choose the same file again.",
      },
      revoked: {
        title: "This request was withdrawn",
        advice:
          "You can no longer send anything with this link. Ask the sender for a new one if the file is still needed.",
      },
      unreachable: {
        title: "The service cannot be reached",
        advice: "Check your connection. This page will try again by itself.",
      },
    },
  },
);
